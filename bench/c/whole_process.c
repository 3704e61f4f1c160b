/* Usage: whole_process COMMAND...
   A worker whose operation is one run of a command, which must exit with 0. `retained` is its peak resident memory. */
#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns the peak in bytes, or 0 if the command fails. */
static long run_command(char **command) {
  pid_t child = fork();
  if (child == 0) {
    if (freopen("/dev/null", "w", stdout)) execvp(command[0], command);
    _exit(127);
  }
  int status;
  struct rusage usage;
  return child > 0 && wait4(child, &status, 0, &usage) == child && status == 0 ? usage.ru_maxrss * 1024 : 0;
}

int main(int, char **arguments) {
  setlinebuf(stdout);
  puts("ready");
  for (char line[32]; fgets(line, sizeof line, stdin);) {
    long success_count = 0, total_peak_bytes = 0;
    double start_seconds = get_monotonic_seconds();
    for (long count = strtol(line, nullptr, 10); count > 0; count--) {
      long peak_bytes = run_command(arguments + 1);
      success_count += peak_bytes > 0;
      total_peak_bytes += peak_bytes;
    }
    printf("result=%ld seconds=%.9f retained=%ld\n", success_count, get_monotonic_seconds() - start_seconds,
           total_peak_bytes);
  }
}
