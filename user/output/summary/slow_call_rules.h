/* The rules about single calls that were slow. Each pair is a row of finding_rules. */
#pragma once

#include "output/summary/finding_rules.h"

double score_long_waits(const struct finding_scope *scope);
void say_long_waits(struct document *document, const struct finding_scope *scope);
double score_outlasted(const struct finding_scope *scope);
void say_outlasted(struct document *document, const struct finding_scope *scope);
double score_tail(const struct finding_scope *scope);
void say_tail(struct document *document, const struct finding_scope *scope);
double score_slow_waits(const struct finding_scope *scope);
void say_slow_waits(struct document *document, const struct finding_scope *scope);
double score_slow_faults(const struct finding_scope *scope);
void say_slow_faults(struct document *document, const struct finding_scope *scope);
