/* Calls and field reads in every access mode. With `private=1` the members are private, and with `text=1` the field is
   a String. Receivers rotate through an array, so that the compiler cannot hoist a read out of its loop. */
#include "native.h"

#include <ffi.h>

typedef int (*Step)(const Point *self, int from);

typedef struct Fields {
  Point point;
  albedo_object *token;
} Fields;

static albedo_class *target_class;
/* Tenured. These workloads cause no full collection, so the addresses stay valid. */
static albedo_object *objects[ROTATION], *token;
static albedo_method_ref methods[ROTATION];
static albedo_field_ref field;
static const char *field_name;
static bool is_private, is_string_field;
static Step unsafe_step, bound_step;
static size_t unsafe_offset;
static albedo_path path;
static ffi_cif cif;

static albedo_method_ref find_method(const char *name) {
  albedo_method_ref method;
  check_status(albedo_get_method(vm, target_class, ALBEDO_DECLARED, name, &int_type, 1, &method));
  method.accessible = is_private;
  return method;
}

static albedo_field_ref find_field(void) {
  albedo_field_ref found;
  check_status(albedo_get_field(vm, target_class, ALBEDO_DECLARED, field_name, &found));
  found.accessible = is_private;
  return found;
}

static void create_objects(void) {
  albedo_object **slots[ROTATION];
  for (int i = 0; i < ROTATION; i++) {
    slots[i] = albedo_push(vm, allocate_object(target_class));
    check_status(albedo_intern(vm, "TopSecret", &token));
    Fields *fields = albedo_fields(*slots[i]);
    fields->point.x = 1;
    albedo_store(vm, &fields->token, token);
  }
  check_status(albedo_collect(vm, NULL));
  for (int i = 0; i < ROTATION; i++) objects[i] = *slots[i];
  token = ((Fields *)albedo_fields(objects[0]))->token;
}

static void prepare_fixtures(void) {
  is_private = get_setting("private", 0);
  is_string_field = get_setting("text", 0);
  const char *access = is_private ? "private" : "public";
  albedo_member members[3 + ROTATION] = {{.declaration = format_text("%s int x", access)},
                                         {.declaration = format_text("%s int y", access)},
                                         {.declaration = format_text("%s String token", access)}};
  for (int i = 0; i < ROTATION; i++)
    members[3 + i] = (albedo_member){.declaration = format_text("%s int m%d(Target this, int from)", access, i),
                                     .function = (albedo_function)point_steps[i]};
  target_class = define_class(NULL, "public class Target", members, 3 + ROTATION);
  create_objects();
  /* The access mode suite calls the same method in every mode. */
  for (int i = 0; i < ROTATION; i++) methods[i] = find_method(format_text("m%d", is_private ? 0 : i));
  field_name = is_string_field ? "token" : "x";
  field = find_field();
}

static void prepare_accessors(void) {
  prepare_fixtures();
  albedo_function function;
  check_status(albedo_unsafe_method(vm, target_class, "int m0(int)", &function));
  unsafe_step = (Step)function;
  check_status(albedo_bind(vm, &methods[0], target_class, &function));
  bound_step = (Step)function;
  check_status(albedo_unsafe_field(vm, target_class, is_string_field ? "String token" : "int x", &unsafe_offset));
}

/* albedo_compile checks access, and C code is no member of the class, so this mode's field is public. */
static void prepare_path(void) {
  prepare_fixtures();
  const albedo_member members[] = {
      {.declaration = "public int x"}, {.declaration = "public int y"}, {.declaration = "public String token"}};
  target_class = define_class(NULL, "public class Open", members, 3);
  create_objects();
  check_status(albedo_compile(vm, target_class, field_name, &path));
}

static void prepare_ffi(void) {
  static ffi_type *parameters[] = {&ffi_type_pointer, &ffi_type_sint};
  prepare_fixtures();
  if (ffi_prep_cif(&cif, FFI_DEFAULT_ABI, 2, &ffi_type_sint, parameters) != FFI_OK) exit_with_status(ALBEDO_INTERNAL);
}

#define OBJECT objects[i & (ROTATION - 1)]
#define METHOD (&methods[i & (ROTATION - 1)])

LOOP(direct_call, prepare_fixtures, point_step(albedo_fields(objects[0]), (int)i) - i)
LOOP(unsafe_call, prepare_accessors, unsafe_step(albedo_fields(objects[0]), (int)i) - i)
LOOP(bound_call, prepare_accessors, bound_step(albedo_fields(objects[0]), (int)i) - i)
LOOP(invoke, prepare_fixtures, invoke_with_integer(METHOD, objects[0], i) - i)
LOOP(invoke_lookup, prepare_fixtures, albedo_method_ref method = find_method("m0");
     invoke_with_integer(&method, objects[0], i) - i)
LOOP(invoke_boxed, prepare_fixtures, albedo_value argument = albedo_integer(i); albedo_object * box;
     check_status(albedo_invoke_boxed(vm, METHOD, objects[0], &argument, 1, &box));
     albedo_unbox(vm, box).as.integer - i)
LOOP(ffi_call, prepare_ffi, void *self = albedo_fields(objects[0]); int from = (int)i; ffi_arg result;
     ffi_call(&cif, (albedo_function)point_steps[i & (ROTATION - 1)], &result, (void *[]){&self, &from});
     (int)result - i)

/* A loop for each type of field, so that neither tests `is_string_field`. The empty asm prevents the reads from being
 * vectorized. */
#define FIELD_LOOP(name, prepare_fixtures, read_int, read_text)                                                        \
  WORKLOAD(name, prepare_fixtures) {                                                                                   \
    long correct_count = 0;                                                                                            \
    if (is_string_field)                                                                                               \
      for (long i = 0; i < count; i++) {                                                                               \
        correct_count += (read_text) == token;                                                                         \
        __asm__ volatile("" : "+r"(correct_count));                                                                    \
      }                                                                                                                \
    else                                                                                                               \
      for (long i = 0; i < count; i++) {                                                                               \
        correct_count += (read_int);                                                                                   \
        __asm__ volatile("" : "+r"(correct_count));                                                                    \
      }                                                                                                                \
    return correct_count;                                                                                              \
  }

static inline Fields *get_fields(albedo_object *object) { return albedo_fields(object); }
static inline void *get_unsafe_slot(albedo_object *object) { return (char *)albedo_fields(object) + unsafe_offset; }

static inline albedo_value read_field(albedo_field_ref *from, albedo_object *object) {
  albedo_value value;
  check_status(albedo_get(vm, from, object, &value));
  return value;
}

static inline albedo_value look_up_and_read(albedo_object *object) {
  albedo_field_ref found = find_field();
  return read_field(&found, object);
}

static inline albedo_object *read_box(albedo_object *object) {
  albedo_object *box;
  check_status(albedo_get_boxed(vm, &field, object, &box));
  return box;
}

FIELD_LOOP(direct_field, prepare_fixtures, get_fields(OBJECT)->point.x, get_fields(OBJECT)->token)
FIELD_LOOP(unsafe_field, prepare_accessors, *(int *)get_unsafe_slot(OBJECT), *(albedo_object **)get_unsafe_slot(OBJECT))
FIELD_LOOP(compiled_field, prepare_path, *(int *)albedo_follow(&path, OBJECT),
           *(albedo_object **)albedo_follow(&path, OBJECT))
FIELD_LOOP(field_get, prepare_fixtures, read_field(&field, OBJECT).as.integer, read_field(&field, OBJECT).as.object)
FIELD_LOOP(field_get_boxed, prepare_fixtures, albedo_unbox(vm, read_box(OBJECT)).as.integer, read_box(OBJECT))
FIELD_LOOP(field_lookup, prepare_fixtures, look_up_and_read(OBJECT).as.integer, look_up_and_read(OBJECT).as.object)
