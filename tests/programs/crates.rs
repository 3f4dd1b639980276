//! A function, a method and a function that panics on every other call.
use std::panic;

const CALLS: u64 = 40;

fn opaque(value: u64) -> u64 {
    unsafe { std::ptr::read_volatile(&value) }
}

mod shop {
    pub struct Cart(pub u64);

    impl Cart {
        #[inline(never)]
        pub fn add(&mut self, price: u64) {
            self.0 += super::opaque(price);
        }
    }

    #[inline(never)]
    pub fn price(item: u64) -> u64 {
        super::opaque(item) * 3
    }

    #[inline(never)]
    pub fn pay(item: u64) {
        assert!(super::opaque(item) % 2 == 1);
    }
}

fn fact(region: &str, field: &str, value: u64) {
    println!("crates::shop::{region}\t{field}\t{value}\t{value}");
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    let mut cart = shop::Cart(0);
    let mut panics = 0;
    for item in 0..CALLS {
        cart.add(shop::price(item));
        panics += u64::from(panic::catch_unwind(|| shop::pay(item)).is_err());
    }
    assert_eq!((panics, cart.0), (CALLS / 2, 3 * CALLS * (CALLS - 1) / 2));
    fact("price", "completed", CALLS);
    fact("pay", "calls", CALLS);
    fact("pay", "abandoned", panics);
}
