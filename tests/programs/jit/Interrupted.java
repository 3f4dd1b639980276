/**
 * Interrupted SECONDS: runs 30 frames deep, after a line of input. Prints the ns that it lost, as
 * steps of its clock that are too long for a turn of its loop, and too short for a time slice.
 */
public class Interrupted {
    // A quiet part stands for all, since a shared machine takes time in bursts.
    static final int PARTS = 40;

    static long watchClock(long ns) {
        long lost = 0, now = System.nanoTime();
        for (long end = now + ns; now < end;) {
            long step = -now + (now = System.nanoTime());
            lost += step > 2_000 && step < 300_000 ? step : 0;
        }
        return lost;
    }

    static long descend(int depth, long ns) {
        return depth == 0 ? watchClock(ns) : descend(depth - 1, ns);
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 10000; i++)
            descend(28, 1000);
        System.out.println("waiting");
        System.in.read();
        long[] lost = new long[PARTS];
        for (int i = 0; i < PARTS; i++)
            lost[i] = descend(28, Long.parseLong(arguments[0]) * 1_000_000_000 / PARTS);
        java.util.Arrays.sort(lost);
        System.out.println(lost[PARTS / 4] * PARTS);
        System.in.read();
    }
}
