/* Makes the same invalid calls from C and from Lua, and compares each status and accessor state. */
#include "api_support.h"
#include "host.h"

static int add_one(void *, int number) { return number + 1; }

static const albedo_member members[] = {{"public int add(Target this, int)", (albedo_function)add_one, nullptr},
                                        {"private int secret(Target this, int)", (albedo_function)add_one, nullptr},
                                        {.declaration = "public native int unlinked(int)"}};

static const char SETUP[] =
    "local threshold, add_one = ...\n"
    "vm = albedo.new { inflation_threshold = threshold >= 0 and threshold }\n"
    "local Target = vm.app:define('public class Target', { { 'public int add(Target this, int)', add_one },\n"
    "  { 'private int secret(Target this, int)', add_one }, 'public native int unlinked(int)' })\n"
    "local receivers = { Target:allocate(), vm.app:load('java.lang.Object'):allocate() }\n"
    "return function(name, accessible, receiver_index, ...)\n"
    "  local method = Target:get_declared_method(name, 'int')\n"
    "  method:set_accessible(accessible)\n"
    "  local ok, error = pcall(method.invoke, method, receivers[receiver_index], ...)\n"
    "  if not ok and error.kind == 'InvocationTargetException' then error = error.cause end\n"
    "  local accessor = method:accessor()\n"
    "  return ok and 'OK' or error.kind, accessor.tier == 'generated', accessor.calls\n"
    "end";

typedef enum Receiver { NULL_RECEIVER, VALID_RECEIVER, UNRELATED_RECEIVER } Receiver;

typedef struct Case {
  const char *method_name;
  bool accessible;
  Receiver receiver;
  size_t argument_count;
  bool passes_text;
  albedo_status expected_status;
  bool is_counted;
} Case;

static const Case cases[] = {
    {"add", false, VALID_RECEIVER, 0, false, ALBEDO_ILLEGAL_ARGUMENT, true},
    {"add", false, VALID_RECEIVER, 2, false, ALBEDO_ILLEGAL_ARGUMENT, true},
    {"add", false, VALID_RECEIVER, 1, true, ALBEDO_ILLEGAL_ARGUMENT, true},
    {"add", false, UNRELATED_RECEIVER, 1, false, ALBEDO_ILLEGAL_ARGUMENT, true},
    {"add", false, NULL_RECEIVER, 0, false, ALBEDO_NULL_POINTER, false},
    {"add", true, NULL_RECEIVER, 0, false, ALBEDO_NULL_POINTER, true},
    {"secret", false, VALID_RECEIVER, 0, false, ALBEDO_REFLECTIVE_ACCESS, false},
    {"unlinked", false, VALID_RECEIVER, 1, false, ALBEDO_UNSATISFIED_LINK, true},
    {"unlinked", false, VALID_RECEIVER, 1, true, ALBEDO_ILLEGAL_ARGUMENT, true},
    {"unlinked", false, VALID_RECEIVER, 0, false, ALBEDO_ILLEGAL_ARGUMENT, true},
};

/* The function that SETUP returns is at index 1. */
static void check_lua_call(lua_State *L, const Case *test, albedo_accessor expected) {
  lua_pushvalue(L, 1);
  lua_pushstring(L, test->method_name);
  lua_pushboolean(L, test->accessible);
  lua_pushinteger(L, test->receiver);
  for (size_t i = 0; i < test->argument_count; i++) {
    if (test->passes_text)
      lua_pushliteral(L, "text");
    else
      lua_pushinteger(L, 1);
  }
  host_check_status(L, lua_pcall(L, 3 + (int)test->argument_count, 3, 0));
  CHECK_TEXT_EQUAL(lua_tostring(L, 2), albedo_status_name(test->expected_status));
  CHECK_EQUAL(lua_toboolean(L, 3), expected.generated);
  CHECK_EQUAL(lua_tointeger(L, 4), expected.calls);
  lua_settop(L, 1);
}

static void run_case(const Case *test) {
  uint64_t threshold = albedo_get_options(vm).inflation_threshold;
  lua_State *L = host_open();
  host_check_status(L, luaL_loadstring(L, SETUP));
  lua_pushinteger(L, (lua_Integer)threshold);
  lua_pushlightuserdata(L, (void *)add_one);
  host_check_status(L, lua_pcall(L, 2, 1, 0));

  albedo_loader *loader;
  albedo_class *klass, *int_type = get_type("int");
  albedo_method_ref method;
  albedo_object **receiver = albedo_push(vm, nullptr), *box, **class_root = albedo_push(vm, nullptr);
  CHECK_OK(albedo_new_loader(vm, nullptr, &loader));
  CHECK_OK(albedo_define(vm, loader, "public class Target", members, COUNT(members), &klass));
  *class_root = albedo_class_object(klass);
  if (test->receiver != NULL_RECEIVER)
    CHECK_OK(albedo_allocate(vm, test->receiver == VALID_RECEIVER ? klass : get_type("Object"), receiver));
  CHECK_OK(albedo_get_method(vm, klass, ALBEDO_DECLARED, test->method_name, &int_type, 1, &method));
  method.accessible = test->accessible;
  for (int i = 0; i < 20; i++) {
    albedo_value argument = test->passes_text ? albedo_text("text") : albedo_integer(1), result = albedo_null();
    albedo_value arguments[] = {argument, argument};
    CHECK_STATUS(i % 3 ? albedo_invoke(vm, &method, *receiver, arguments, test->argument_count, &result)
                       : albedo_invoke_boxed(vm, &method, *receiver, arguments, test->argument_count, &box),
                 test->expected_status);
    check_lua_call(L, test, albedo_get_accessor(vm, &method));
  }
  CHECK_EQUAL(albedo_get_accessor(vm, &method).generated, test->is_counted && threshold != ALBEDO_NEVER);
  albedo_pop(vm, 2);
  lua_close(L);
}

static void run_tests() {
  for (size_t i = 0; i < COUNT(cases); i++) run_case(&cases[i]);
}

int main() { run_in_each_mode(run_tests); }
