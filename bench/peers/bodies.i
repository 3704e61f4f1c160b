/* SWIG's binding of the C bodies. It is C++ because SWIG binds methods and inheritance only there. */
%module swigged
%{
extern "C" {
#include "bodies.h"
}
%}

int add(int a, int b);
double mixed(int a, double b, long c, float d, bool e, double sum);

%inline %{
struct Base {
  int x, y;
  Base(int x, int y) { point_init(reinterpret_cast<Point *>(this), x, y); }
  int step(int from) const { return point_step(reinterpret_cast<const Point *>(this), from); }
};
struct Child : Base { Child(int x, int y) : Base(x, y) {} };
struct Grandchild : Child { Grandchild(int x, int y) : Child(x, y) {} };
struct Derived : Grandchild { Derived(int x, int y) : Grandchild(x, y) {} };
%}
