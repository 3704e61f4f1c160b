/* The C functions that every variant calls. They sit in a library of their own, so that no variant can inline them. */
#ifndef BENCH_BODIES_H
#define BENCH_BODIES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Point {
  int x, y;
} Point;

int add(int a, int b);
double mixed(int a, double b, int64_t c, float d, bool e, double sum);
void point_init(Point *self, int x, int y);
int point_step(const Point *self, int from);
/* Eight functions like point_step, at addresses of their own. */
extern int (*const point_steps[8])(const Point *self, int from);
int repeat_call(int (*callback)(int), int times);

/* For the API coverage suites. */
int first_byte(const char *bytes);
const char *same_text(const char *text);
int point_sum(Point point);
Point point_make(int x, int y);
void increment(int *value);

#endif
