/* Libraries by name and by path. It compiles its own with $CC, in a temporary directory. */
#include "albedo.h"
#include "ffi/library.h"
#include "ffi/soname.h"
#include "native_check.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <dlfcn.h>

static Error error;

// NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): fixed commands
static void run_shell_command(const char *command) { CHECK_EQUAL(system(command), 0); }

static Library *open_library(const char *name) {
  Library *library = nullptr;
  if (library_open(name, &error, &library) != ALBEDO_OK) fprintf(stderr, "%s\n", error.message);
  CHECK(library);
  return library;
}

static albedo_function find_function(Library *library, const char *symbol) {
  albedo_function function = nullptr;
  CHECK_STATUS(library_find(library, symbol, &error, &function), ALBEDO_OK);
  return function;
}

static int call_function(Library *library, const char *symbol) {
  return ((int (*)(void))find_function(library, symbol))();
}

static void check_open_fails(const char *name, const char *reason) {
  Library *library = nullptr;
  CHECK_STATUS(library_open(name, &error, &library), ALBEDO_UNSATISFIED_LINK);
  if (!strstr(error.message, reason)) fprintf(stderr, "%s\n", error.message);
  CHECK_CONTAINS(error.message, reason);
  CHECK(!strstr(error.message, "/proc/"));
}

static void test_library_names(void) {
  const char *cases[][2] = {{"m", "cos"},      {"libm", "cos"},  {"libm.so.6", "cos"},          {"c", "strlen"},
                            {nullptr, "time"}, {"z", "deflate"}, {"sqlite3", "sqlite3_open_v2"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    Library *library = open_library(cases[i][0]);
    CHECK(find_function(library, cases[i][1]));
    CHECK_TEXT_EQUAL(library_get_name(library), cases[i][0] ?: "the process");
    library_release(library);
  }
  char soname[NAME_MAX + 1];
  CHECK(soname_find("libm.so", soname));
  CHECK_TEXT_EQUAL(soname, "libm.so.6"); /* libm.so is a linker script */
  check_open_fails("no_such_library", "libno_such_library.so: cannot open shared object file");
  check_open_fails("", "cannot open shared object file");
}

static void test_symbol_errors(void) {
  Library *library = open_library("./one.so");
  const char *cases[][2] = {{"absent", "./one.so: undefined symbol: absent"},
                            {"count", "is a variable"},
                            {"constant", "is a variable"},
                            {"local", "is a variable"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    albedo_function function = nullptr;
    CHECK_STATUS(library_find(library, cases[i][0], &error, &function), ALBEDO_UNSATISFIED_LINK);
    CHECK_CONTAINS(error.message, cases[i][1]);
  }
  CHECK(!dlsym(RTLD_DEFAULT, "version"));
  library_release(library);
}

static void test_rebuilt_library(void) {
  run_shell_command("cp one.so plugin.so");
  Library *first = open_library("./plugin.so"), *again = open_library(".//plugin.so");
  CHECK_EQUAL(first, again);
  CHECK_EQUAL(call_function(first, "bump"), 1);
  CHECK_EQUAL(call_function(again, "bump"), 2);
  library_release(again);
  run_shell_command(
      "touch -r plugin.so time && cp two.so plugin.so && touch -r time plugin.so"); /* only the bytes change */
  Library *second = open_library("./plugin.so");
  run_shell_command("rm plugin.so && cp one.so plugin.so");
  Library *third = open_library("./plugin.so");
  run_shell_command(": > plugin.so");
  CHECK_EQUAL(call_function(first, "version"), 1);
  CHECK_EQUAL(call_function(second, "version"), 2);
  CHECK_EQUAL(call_function(third, "version"), 1);
  CHECK_EQUAL(call_function(first, "bump"), 3);
  CHECK_EQUAL(call_function(third, "bump"), 1);
  CHECK_GREATER(count_mappings("plugin.so"), 0);
  library_release(second);
  library_release(first);
  CHECK_EQUAL(call_function(third, "bump"), 2);
  library_release(third);
  libraries_sweep();
  CHECK_EQUAL(count_mappings("plugin.so"), 0);
}

static void test_residency(void) {
  run_shell_command("cp one.so resident.so");
  for (int expected = 1; expected <= 2; expected++) {
    Library *library = open_library("./resident.so");
    CHECK_EQUAL(call_function(library, "bump"), expected);
    library_release(library);
    CHECK_EQUAL(chdir("lib"), 0);
    libraries_sweep();
    CHECK_EQUAL(chdir(".."), 0);
  }
  Library *library = open_library("./resident.so");
  library_close(library);
  CHECK_EQUAL(call_function(library, "bump"), 3);
  library_release(library);
  CHECK_EQUAL(count_mappings("resident.so"), 0);
}

static void test_already_loaded_library(void) {
  run_shell_command("cp one.so hosted.so");
  void *hosted = dlopen("./hosted.so", RTLD_NOW);
  Library *same = open_library("./hosted.so");
  CHECK(hosted);
  CHECK_EQUAL((void *)find_function(same, "bump"), dlsym(hosted, "bump"));
  run_shell_command("rm hosted.so && cp two.so hosted.so");
  Library *rebuilt = open_library("./hosted.so");
  CHECK_EQUAL(call_function(same, "version"), 1);
  CHECK_EQUAL(call_function(rebuilt, "version"), 2);
  library_release(same);
  library_release(rebuilt);
  dlclose(hosted);
}

static void test_origin_rpath(void) {
  Library *library = open_library("./dependent/user.so");
  run_shell_command("cp two.so dependent/user.so && test \"$(ls -A dependent)\" = user.so");
  CHECK_EQUAL(call_function(library, "twice"), 4);
  library_release(library);
}

static void test_invalid_files(void) {
  run_shell_command("echo 'INPUT(-lm)' > text.so && : > empty.so && mkfifo pipe.so");
  check_open_fails("./missing.so", "./missing.so: No such file");
  check_open_fails("./text.so", "no ELF header");
  check_open_fails("./empty.so", "no ELF header");
  check_open_fails("./pipe.so", "not a regular file");
  check_open_fails("./", "not a regular file");
  check_open_fails("./unresolved.so", "./unresolved.so: undefined symbol: version");
  run_shell_command("cp one.so cut.so");
  struct stat status;
  CHECK_EQUAL(stat("cut.so", &status), 0);
  for (off_t length = status.st_size - 1; length > 4; length -= 1 + length / 10) {
    CHECK_EQUAL(truncate("cut.so", length), 0);
    check_open_fails("./cut.so", "truncated");
  }
}

static void test_file_descriptor_limit(void) {
  enum { FILE_LIMIT = 32, COPY_COUNT = 2 * FILE_LIMIT };
  struct rlimit original_limit;
  CHECK_EQUAL(getrlimit(RLIMIT_NOFILE, &original_limit), 0);
  CHECK_EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){FILE_LIMIT, original_limit.rlim_max}), 0);
  Library *copies[COPY_COUNT];
  for (int i = 0; i < COPY_COUNT; i++) {
    run_shell_command(i % 2 ? "cp two.so copy.so" : "cp one.so copy.so");
    copies[i] = open_library("./copy.so");
    CHECK_EQUAL(call_function(copies[i], "version"), 1 + i % 2);
    CHECK_EQUAL(call_function(copies[i], "bump"), 1);
  }
  for (int i = 0; i < COPY_COUNT; i++) library_release(copies[i]);

  int files[FILE_LIMIT], count = 0;
  while (count < FILE_LIMIT && (files[count] = open("one.so", O_RDONLY)) >= 0) count++;
  check_open_fails("./one.so", "Too many open files");
  CHECK_GREATER(count, 0);
  CHECK_EQUAL(close(files[--count]), 0);
  check_open_fails("./two.so", "Too many open files");
  while (count) close(files[--count]);
  CHECK_EQUAL(setrlimit(RLIMIT_NOFILE, &original_limit), 0);
}

int main(void) {
  char directory[] = "/tmp/albedo-library-XXXXXX";
  CHECK(mkdtemp(directory));
  CHECK_EQUAL(chdir(directory), 0);
  CHECK_EQUAL(setenv("TEST_DIRECTORY", directory, 1), 0);
  run_shell_command(
      "set -e; mkdir dependent lib; compile() { ${CC:-cc} -shared -fPIC \"$@\"; };"
      "echo 'int count; const int constant = 1; __thread int local;"
      "      int version(void) { return N; } int bump(void) { return ++count; }' > plugin.c;"
      "echo 'int version(void); int twice(void) { return 2 * version(); }' > user.c;"
      "compile -DN=1 plugin.c -o one.so; compile -DN=2 plugin.c -o two.so; cp two.so lib/libtwo.so;"
      "compile user.c -o unresolved.so; compile user.c -o dependent/user.so -Llib -ltwo '-Wl,-rpath,$ORIGIN/../lib'");
  test_library_names();
  test_symbol_errors();
  test_rebuilt_library();
  test_residency();
  test_already_loaded_library();
  test_origin_rpath();
  test_invalid_files();
  test_file_descriptor_limit();
  run_shell_command("rm -r \"$TEST_DIRECTORY\"");
  return 0;
}
