/* What a sampling timer's interrupt costs on this host. */
#pragma once

/* In ns. It takes about 2 ms to measure. */
double timer_interrupt_ns(void);
