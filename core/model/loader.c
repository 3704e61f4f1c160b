#include "model/loader.h"

#include <inttypes.h>
#include <stdio.h>

DisplayName format_loader_name(const Loader *loader) {
  DisplayName name;
  if (loader->name)
    snprintf(name.text, sizeof name.text, "%s", loader->name->text);
  else
    snprintf(name.text, sizeof name.text, "loader#%" PRIu64, loader->serial);
  return name;
}
