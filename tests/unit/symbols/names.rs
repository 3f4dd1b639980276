mod store {
    pub struct Shelf(pub u64);

    impl Shelf {
        #[inline(never)]
        pub fn put(&mut self, item: u64) {
            self.0 += item;
        }
    }

    impl Drop for Shelf {
        #[inline(never)]
        fn drop(&mut self) {
            println!("{}", self.0);
        }
    }

    #[inline(never)]
    pub fn show<T: std::fmt::Display>(item: T) {
        println!("{}", item);
    }
}

fn main() {
    store::Shelf(1).put(std::env::args().count() as u64);
    store::show(1u8);
    store::show(2.0f64);
}
