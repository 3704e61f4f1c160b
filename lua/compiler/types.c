#include "compiler/types.h"

static const struct {
  ExitAction action;
  const char *text;
} exit_reasons[] = {
#define X(name, action, text) {ACTION_##action, text},
    EXIT_REASONS(X)
#undef X
};

const char *describe_exit_reason(ExitReason reason) { return exit_reasons[reason].text; }

ExitAction get_exit_action(ExitReason reason) { return exit_reasons[reason].action; }
