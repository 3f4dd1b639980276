package com.shop;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Field;
import java.util.concurrent.locks.LockSupport;
import sun.misc.Unsafe;

/**
 * Shop ROUNDS: one method computes, one faults and one waits. It warms up, waits for a line, runs
 * the rounds, and prints what each method used.
 */
public class Shop {
    static final int PAGE = 4096, PAGES = 40;
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static Unsafe unsafe;
    static long computeNs, growFaults, stallNs, sum;

    static class Cart {
        static long total(int items) {
            long total = sum;
            for (int i = 0; i < items; i++)
                total = total * 31 + (total >>> 7) + i;
            return total;
        }
    }

    static void grow(int pages) {
        long fresh = unsafe.allocateMemory((long) pages * PAGE + 1);
        for (int i = 0; i < pages; i++)
            unsafe.putByte(fresh + (long) i * PAGE, (byte) 1);
        growFaults += pages;
    }

    static void stall(long ns) {
        LockSupport.parkNanos(ns);
    }

    static void handleOrder(int items, int pages, long waitNs) {
        long began = THREADS.getCurrentThreadCpuTime();
        sum = Cart.total(items);
        computeNs += THREADS.getCurrentThreadCpuTime() - began;
        grow(pages);
        began = System.nanoTime();
        stall(waitNs);
        stallNs += System.nanoTime() - began;
    }

    public static void main(String[] arguments) throws Exception {
        Field instance = Unsafe.class.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        unsafe = (Unsafe) instance.get(null);
        for (int i = 0; i < 20000; i++)
            handleOrder(100, i % 100 == 0 ? 2 : 0, i % 100 == 0 ? 1 : 0);
        System.out.println("waiting");
        System.in.read();
        computeNs = growFaults = stallNs = 0;
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--)
            handleOrder(6_000_000, PAGES, 12_000_000);
        System.out.printf("{\"compute_ns\": %d, \"grow_faults\": %d, \"stall_ns\": %d}%n",
                          computeNs, growFaults, stallNs);
    }
}
