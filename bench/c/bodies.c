#include "bodies.h"

int add(int a, int b) { return a + b; }

double mixed(int a, double b, int64_t c, float d, bool e, double sum) { return sum + (e ? a + b + (double)c + d : 0); }

void point_init(Point *self, int x, int y) { *self = (Point){x, y}; }

int point_step(const Point *self, int from) { return from + self->x; }

static int step0(const Point *self, int from) { return from + self->x; }
static int step1(const Point *self, int from) { return from + self->x; }
static int step2(const Point *self, int from) { return from + self->x; }
static int step3(const Point *self, int from) { return from + self->x; }
static int step4(const Point *self, int from) { return from + self->x; }
static int step5(const Point *self, int from) { return from + self->x; }
static int step6(const Point *self, int from) { return from + self->x; }
static int step7(const Point *self, int from) { return from + self->x; }

int (*const point_steps[8])(const Point *, int) = {step0, step1, step2, step3, step4, step5, step6, step7};

int repeat_call(int (*callback)(int), int times) {
  int value = 0;
  for (int i = 0; i < times; i++) value = callback(value);
  return value;
}

int first_byte(const char *bytes) { return bytes[0]; }

const char *same_text(const char *text) { return text; }

int point_sum(Point point) { return point.x + point.y; }

Point point_make(int x, int y) { return (Point){x, y}; }

void increment(int *value) { ++*value; }
