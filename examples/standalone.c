/* The core with no Lua: define a class in a plugin loader, call it reflectively until it inflates, then unload it.

     cc standalone.c $(pkg-config --cflags --libs albedo) */
#include <albedo.h>
#include <stdio.h>
#include <stdlib.h>

/* The fields of demo.Counter, as C sees them. */
typedef struct Counter {
  int count;
} Counter;

static int increment_counter(Counter *self, int amount) { return self->count += amount; }

static void check_status(albedo_runtime *runtime, albedo_status status) {
  if (status == ALBEDO_OK) return;
  fprintf(stderr, "%s: %s\n", albedo_status_name(status), albedo_message(runtime));
  exit(EXIT_FAILURE);
}

static albedo_class *define_counter(albedo_runtime *runtime) {
  const albedo_member members[] = {{.declaration = "private int count"},
                                   {"public int bump(Counter this, int by)", (albedo_function)increment_counter, NULL}};
  albedo_loader *plugin;
  albedo_class *counter;
  check_status(runtime, albedo_new_loader(runtime, &(albedo_loader_options){.name = "plugin"}, &plugin));
  check_status(runtime, albedo_define(runtime, plugin, "public class demo.Counter", members, 2, &counter));
  return counter;
}

int main(void) {
  albedo_runtime *runtime;
  char message[256];
  if (albedo_open(NULL, &runtime, message, sizeof message) != ALBEDO_OK) {
    fprintf(stderr, "%s\n", message);
    return EXIT_FAILURE;
  }

  /* The handle follows the object as it moves, and keeps its class and loader alive. */
  albedo_class *counter = define_counter(runtime), *int_type;
  albedo_object *object;
  check_status(runtime, albedo_allocate(runtime, counter, &object));
  albedo_handle *handle = albedo_hold(runtime, object);
  if (!handle) return EXIT_FAILURE;

  albedo_method_ref method;
  albedo_value result = albedo_null();
  check_status(runtime, albedo_type(runtime, albedo_app_loader(runtime), "int", &int_type));
  check_status(runtime, albedo_get_method(runtime, counter, ALBEDO_PUBLIC, "bump", &int_type, 1, &method));
  for (int i = 1; i <= 20; i++) {
    albedo_value amount = albedo_integer(i);
    check_status(runtime, albedo_invoke(runtime, &method, albedo_held(handle), &amount, 1, &result));
    check_status(runtime, albedo_scavenge(runtime, NULL));
  }
  printf("count %lld, tier %s\n", (long long)result.as.integer,
         albedo_get_accessor(runtime, &method).generated ? "generated" : "generic");

  albedo_value invalid_argument = albedo_text("one");
  albedo_status status = albedo_invoke(runtime, &method, albedo_held(handle), &invalid_argument, 1, &result);
  printf("%s: %s\n", albedo_status_name(status), albedo_message(runtime));

  albedo_collection collection;
  albedo_release(runtime, handle);
  check_status(runtime, albedo_collect(runtime, &collection));
  printf("unloaded %zu class\n", collection.unloaded_classes);
  albedo_close(runtime);
  return EXIT_SUCCESS;
}
