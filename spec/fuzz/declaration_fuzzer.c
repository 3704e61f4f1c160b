/* A libFuzzer target for the parser named by $ALBEDO_FUZZ: header, member, type or path. Besides memory safety, it
   checks that the canonical form of valid input round-trips, and that an error message is one line of UTF-8. */
#include "../c/check.h"
#include "reprint.h"

#include <locale.h>
#include <stdlib.h>

static Reprint *reprint;

// NOLINTBEGIN(misc-use-internal-linkage): libFuzzer calls these
int LLVMFuzzerInitialize(int *, char ***) {
  static const struct {
    const char *name;
    Reprint *reprint;
  } targets[] = {
      {"header", reprint_header}, {"member", reprint_member}, {"type", reprint_type}, {"path", reprint_path}};
  const char *name = getenv("ALBEDO_FUZZ");
  for (size_t i = 0; name && i < sizeof targets / sizeof *targets; i++)
    if (strcmp(name, targets[i].name) == 0) reprint = targets[i].reprint;
  if (reprint && setlocale(LC_CTYPE, "C.UTF-8")) return 0;
  fputs("set ALBEDO_FUZZ to header, member, type or path\n", stderr);
  exit(2);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length) {
  StringView text = {bytes, length};
  Status status;
  char *output = reprint_to_string(reprint, text, &status);
  /* The output is one line of valid UTF-8. */
  CHECK_NOT_EQUAL(mbstowcs(nullptr, output, 0), (size_t)-1);
  CHECK(!strpbrk(output, "\r\n\x1b"));
  if (status == ALBEDO_OK) {
    char *second_output = reprint_to_string(reprint, string_view_of(output), &status);
    CHECK_TEXT_EQUAL(second_output, output);
    CHECK_EQUAL(status, ALBEDO_OK);
    free(second_output);
  } else {
    CHECK_EQUAL(status, ALBEDO_CLASS_FORMAT);
    CHECK_CONTAINS(output, "\": "); /* the quoted input, then the cause */
  }
  /* A loader builds a file path from a class name, so a valid name must not allow directory traversal. */
  if (declaration_is_class_name(text))
    CHECK(bytes[0] != '.' && !memchr(bytes, '/', length) && !memchr(bytes, 0, length) &&
          !memmem(bytes, length, "..", 2));
  free(output);
  return 0;
}
// NOLINTEND(misc-use-internal-linkage)
