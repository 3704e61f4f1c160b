/* The declaration parser: valid input, error messages for invalid input, and limits. */
#include "../fuzz/reprint.h"
#include "albedo.h"
#include "check.h"

#include <stdlib.h>

static StringView current_input;

static void print_current_input() { fprintf(stderr, "  input: %.*s\n", STRING_VIEW_ARGS(current_input)); }

/* A valid `text` must reprint as `expected`. For an invalid one, the error message must contain `expected`. */
static void check_reprint(Reprint *reprint, StringView text, Status expected_status, const char *expected) {
  current_input = text;
  char *unterminated = malloc(text.length + !text.length); /* no NUL, so that ASan detects a read past the end */
  memcpy(unterminated, text.bytes, text.length);
  Status status;
  char *actual = reprint_to_string(reprint, (StringView){unterminated, text.length}, &status);
  if (expected_status == ALBEDO_OK)
    CHECK_TEXT_EQUAL(actual, expected);
  else
    CHECK_CONTAINS(actual, expected);
  CHECK_STATUS(status, expected_status);
  free(actual);
  free(unterminated);
}

#define LITERAL(text) ((StringView){text, sizeof(text) - 1})
#define CHECK_REPRINTS_AS(parser, text, expected) check_reprint(reprint_##parser, LITERAL(text), ALBEDO_OK, expected)
#define CHECK_ROUND_TRIP(parser, text) CHECK_REPRINTS_AS(parser, text, text)
#define CHECK_SYNTAX_ERROR(parser, text, cause)                                                                        \
  check_reprint(reprint_##parser, LITERAL(text), ALBEDO_CLASS_FORMAT, cause)

static void test_headers() {
  CHECK_ROUND_TRIP(header, "public final class a.B extends a.A implements a.I, a.J");
  CHECK_ROUND_TRIP(header, "interface a.K extends a.I, J");
  CHECK_ROUND_TRIP(header, "struct a.Vec");
  CHECK_ROUND_TRIP(header, "class java.lang.ref.Map$Entry extends struct.record.var implements pointer.enum.I");
  CHECK_ROUND_TRIP(header, "class géo.Größe extends 几何.点");
  CHECK_REPRINTS_AS(header,
                    "\xef\xbb\xbf final\tpublic class\xc2\xa0"
                    "A\r\n implements I ,J ;\r\n",
                    "public final class A implements I, J");

  CHECK_SYNTAX_ERROR(
      header, "",
      "bad class header \"\": expected 'class', 'interface', 'enum', 'record', '@interface' or 'struct', but it ends");
  CHECK_SYNTAX_ERROR(header, "a.B", "found 'a.B'");
  CHECK_SYNTAX_ERROR(header, "class", "expected a class name");
  CHECK_SYNTAX_ERROR(header, "class int", "found the keyword 'int'");
  CHECK_SYNTAX_ERROR(header, "class pointer", "found the keyword 'pointer'");
  CHECK_SYNTAX_ERROR(header, "class 9a", "found '9a'");
  CHECK_SYNTAX_ERROR(header, "class a..B", "a dot must stand between two identifiers");
  CHECK_SYNTAX_ERROR(header, "class a. B", "no space around it");
  CHECK_SYNTAX_ERROR(header, "class a/B", "joined by dots");
  CHECK_SYNTAX_ERROR(header, "public public class A", "'public' is repeated");
  CHECK_SYNTAX_ERROR(header, "class A extends B, C", "extends one class");
  CHECK_SYNTAX_ERROR(header, "class A implements I extends B", "before 'implements'");
  CHECK_SYNTAX_ERROR(header, "class A implements I,", "expected a class name");
  CHECK_SYNTAX_ERROR(header, "interface I implements J", "with 'extends'");
  CHECK_SYNTAX_ERROR(header, "struct S extends T", "no supertypes");
  CHECK_SYNTAX_ERROR(header, "sealed interface S", "go together");
  CHECK_SYNTAX_ERROR(header, "non class S", "'non-sealed'");
  CHECK_SYNTAX_ERROR(header, "class S permits T", "go together");
  CHECK_SYNTAX_ERROR(header, "class A {}", "braces");
}

static void test_fields() {
  CHECK_ROUND_TRIP(member, "private static final transient volatile a.B$C[][] $x_1");
  CHECK_ROUND_TRIP(member, "byte[32] name");
  CHECK_REPRINTS_AS(member, "byte name[32];", "byte[32] name");
  CHECK_REPRINTS_AS(member, "int [ ] a[]", "int[][] a");
  CHECK_REPRINTS_AS(member, "/** Doc. */ int/**/x; // the end", "int x");
  CHECK_REPRINTS_AS(member, "int // one\r x", "int x");

  CHECK_SYNTAX_ERROR(member, "int", "expected a name, but it ends");
  CHECK_SYNTAX_ERROR(member, "int class", "found the keyword 'class'");
  CHECK_SYNTAX_ERROR(member, "int a.b", "has no dots");
  CHECK_SYNTAX_ERROR(member, "int x y", "expected the end, found 'y'");
  CHECK_SYNTAX_ERROR(member, "void x", "void stands alone");
  CHECK_SYNTAX_ERROR(member, "ref int x", "only a parameter or a result");
  CHECK_SYNTAX_ERROR(member, "int x = 5", "initialiser");
  CHECK_SYNTAX_ERROR(member, "int x, y", "each field needs a declaration");
  CHECK_SYNTAX_ERROR(member, "int x; int y;", "a string of its own");
  CHECK_SYNTAX_ERROR(member, "var x", "write the type");
  CHECK_SYNTAX_ERROR(member, "List<> names", "a class name");
  CHECK_SYNTAX_ERROR(member, "static class Inner", "nested class");
  CHECK_SYNTAX_ERROR(member, "static { }", "braces");
  CHECK_SYNTAX_ERROR(member, "int x /* open", "comment is not closed");
  CHECK_SYNTAX_ERROR(member, "int x /*/", "comment is not closed");
  CHECK_SYNTAX_ERROR(member, "int[ x", "expected ']'");
  CHECK_SYNTAX_ERROR(member, "int[2][3] x", "one dimension");
  CHECK_SYNTAX_ERROR(member, "int[2][] x", "cannot be combined");
  CHECK_SYNTAX_ERROR(member, "int[0] x", "from 1 to");
  CHECK_SYNTAX_ERROR(member, "int[010] x", "decimal");
  CHECK_SYNTAX_ERROR(member, "int[1e3] x", "decimal");
  CHECK_SYNTAX_ERROR(member, "int[4294967297] x", "from 1 to");
}

static void test_methods() {
  CHECK_ROUND_TRIP(member,
                   "public protected private abstract default static final synchronized native strictfp void m()");
  CHECK_ROUND_TRIP(member, "ref a.Vec at(ref a.Vec, ref int)");
  CHECK_ROUND_TRIP(member, "public Map$Entry(int)");
  CHECK_ROUND_TRIP(member, "(int)");
  CHECK_ROUND_TRIP(member, "ref(int)");
  CHECK_REPRINTS_AS(member, "int f(void)", "int f()");
  CHECK_REPRINTS_AS(member, "int f(final int a[], long) [] throws a.E, F;", "int[] f(int[], long)");
  CHECK_REPRINTS_AS(member, "void f(int, String... rest)", "void f(int, String[])");
  CHECK_REPRINTS_AS(member, "void f(a.B[]...)", "void f(a.B[][])");
  CHECK_REPRINTS_AS(member, "int bump(Counter this, int by)", "int bump(Counter this, int)");
  CHECK_REPRINTS_AS(member, "void grow(ref Vec this)", "void grow(Vec this)");
  CHECK_REPRINTS_AS(member, "int printf(String, ... int, double)", "int printf(String, ..., int, double)");
  CHECK_ROUND_TRIP(member, "int printf(String, ...)");
  CHECK_ROUND_TRIP(member, "int log(Log this, ..., int)");

  CHECK_SYNTAX_ERROR(member, "int(int)", "expected a name");
  CHECK_SYNTAX_ERROR(member, "int f(int", "expected ',' or ')', but it ends");
  CHECK_SYNTAX_ERROR(member, "int f(int,)", "expected a type");
  CHECK_SYNTAX_ERROR(member, "int f(int, void)", "void stands alone");
  CHECK_SYNTAX_ERROR(member, "int f(ref void)", "void stands alone");
  CHECK_SYNTAX_ERROR(member, "void[] f()", "void stands alone");
  CHECK_SYNTAX_ERROR(member, "int f(byte[4])", "only a field");
  CHECK_SYNTAX_ERROR(member, "byte[4] f()", "only a field");
  CHECK_SYNTAX_ERROR(member, "int f(static int)", "only modifier of a parameter");
  CHECK_SYNTAX_ERROR(member, "int f(int, A this)", "before every parameter");
  CHECK_SYNTAX_ERROR(member, "int f(A[] this)", "the class itself");
  CHECK_SYNTAX_ERROR(member, "int f(int... a, int b)", "varargs come last");
  CHECK_SYNTAX_ERROR(member, "int f(String... int)", "found the keyword 'int'");
  CHECK_SYNTAX_ERROR(member, "int f(...)", "at least one fixed");
  CHECK_SYNTAX_ERROR(member, "int f(int, ..., ...)", "ellipsis comes once");
  CHECK_SYNTAX_ERROR(member, "int f() throws", "expected a class name");
  CHECK_SYNTAX_ERROR(member, "int f() { return 1; }", "braces");
  CHECK_SYNTAX_ERROR(member, "<T T id(T)", "',' or '>'");
  CHECK_SYNTAX_ERROR(member, "void f(@Nullable A this)", "takes no annotations");
}

static void test_c_syntax_hints() {
  CHECK_SYNTAX_ERROR(member, "unsigned int f()", "write ubyte, ushort, uint or ulong");
  CHECK_SYNTAX_ERROR(member, "int f(unsigned)", "write ubyte, ushort, uint or ulong");
  CHECK_SYNTAX_ERROR(member, "int f(long long)", "'long long' is C's spelling");
  CHECK_SYNTAX_ERROR(member, "uint32_t crc", "write uint");
  CHECK_SYNTAX_ERROR(member, "char *getenv(String)", "write String for char *");
  CHECK_SYNTAX_ERROR(member, "void free(void *)", "pointer syntax");
  CHECK_SYNTAX_ERROR(member, "int puts(const char *)", "'const' is C's");
  CHECK_SYNTAX_ERROR(member, "int f(struct tm)", "without 'struct'");
  CHECK_SYNTAX_ERROR(member, "int atexit(void (*f)(void))", "function pointer");
}

static void test_contextual_keywords() {
  static const char *const keywords[] = {"ubyte", "ushort", "uint",     "ulong", "size_t", "pointer",
                                         "ref",   "struct", "record",   "var",   "sealed", "permits",
                                         "yield", "signed", "unsigned", "bool"};
  for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++) {
    const char *keyword = keywords[i];
    char text[128], expected[128];
    snprintf(text, sizeof text, "%s.A %s", keyword, keyword);
    check_reprint(reprint_member, string_view_of(text), ALBEDO_OK, text);
    snprintf(text, sizeof text, "int %s(int %s, ref a.%s.B %s)", keyword, keyword, keyword, keyword);
    snprintf(expected, sizeof expected, "int %s(int, ref a.%s.B)", keyword, keyword);
    check_reprint(reprint_member, string_view_of(text), ALBEDO_OK, expected);
  }
}

static void test_character_encoding() {
  CHECK_SYNTAX_ERROR(member, "int a\0b", "\"int a\\x00b\": expected the end, found the character U+0000");
  CHECK_SYNTAX_ERROR(member, "int\n\x1b", "\"int \\x1b\"");
  CHECK_SYNTAX_ERROR(member, "int caf\xe9", "\"int caf\\xe9\": it is not valid UTF-8");
  CHECK_SYNTAX_ERROR(member, "int a\xc0\xaf", "not valid UTF-8");
  CHECK_SYNTAX_ERROR(member, "int a\xed\xa0\x80", "not valid UTF-8");
  CHECK_SYNTAX_ERROR(member, "int a\xf4\x90\x80\x80", "not valid UTF-8");
  CHECK_SYNTAX_ERROR(member, "int a\xe2\x82", "not valid UTF-8");
  CHECK_SYNTAX_ERROR(member, "int f(int…)", "U+2026");
  CHECK_SYNTAX_ERROR(member, "int f（）", "U+FF08");
  CHECK_ROUND_TRIP(member, "double 𝜋µ€");
}

static void test_types_and_paths() {
  CHECK_ROUND_TRIP(type, "void");
  CHECK_ROUND_TRIP(type, "ref a.Vec");
  CHECK_ROUND_TRIP(type, "byte[16777216]");
  CHECK_REPRINTS_AS(type, " a.B [] ... ", "a.B[][]");
  CHECK_SYNTAX_ERROR(type, "byte[16777217]", "from 1 to 16777216");
  CHECK_SYNTAX_ERROR(type, "int x", "bad type \"int x\"");
  CHECK_SYNTAX_ERROR(type, "[I", "expected a type");

  CHECK_REPRINTS_AS(path, "owner.ref . zip.é", "owner . ref . zip . é");
  CHECK_SYNTAX_ERROR(path, "a.b.c.d.e", "at most 4 fields");
  CHECK_SYNTAX_ERROR(path, "", "expected a field name");
  CHECK_SYNTAX_ERROR(path, "a.", "expected a field name");
  CHECK_SYNTAX_ERROR(path, "a[1]", "expected a dot or the end");

  static const char *const invalid_names[] = {"",   ".",  "a.",  ".a",   "a..b", "a.1",
                                              " a", "a ", "a/b", "../a", "a;",   "a[]"};
  for (size_t i = 0; i < sizeof invalid_names / sizeof *invalid_names; i++) {
    current_input = string_view_of(invalid_names[i]);
    CHECK(!declaration_is_class_name(current_input));
  }
  CHECK(!declaration_is_class_name(LITERAL("a\0b")));
  CHECK(declaration_is_class_name(LITERAL("é.Map$Entry1")));
}

/* `prefix`, `repeat_count` times `part`, then `suffix` is at the limit: it must parse, and fail with one more
   `part`. */
static void check_limit(Reprint *reprint, const char *prefix, const char *part, int repeat_count, const char *suffix) {
  for (int extra = 0; extra <= 1; extra++) {
    char text[4096], *end = stpcpy(text, prefix);
    for (int i = 0; i < repeat_count + extra; i++) end = stpcpy(end, part);
    stpcpy(end, suffix);
    check_reprint(reprint, string_view_of(text), extra ? ALBEDO_CLASS_FORMAT : ALBEDO_OK, extra ? "at most" : text);
  }
}

static void test_limits() {
  check_limit(reprint_header, "class ", "é", MAX_NAME_BYTES / 2, "");
  check_limit(reprint_path, "a . ", "b", MAX_NAME_BYTES, "");
  check_limit(reprint_header, "class A implements I", ", I", MAX_INTERFACES - 1, "");
  check_limit(reprint_member, "void f(int", ", int", MAX_PARAMETERS - 1, ")");
  check_limit(reprint_type, "int", "[]", MAX_DIMENSIONS, "");
}

int main() {
  check_failure_hook = print_current_input;
  test_headers();
  test_fields();
  test_methods();
  test_c_syntax_hints();
  test_contextual_keywords();
  test_character_encoding();
  test_types_and_paths();
  test_limits();
}
