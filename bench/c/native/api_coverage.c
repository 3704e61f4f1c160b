/* Every call of the C interface. The settings give the sizes, as the job does for lua/api_coverage.lua. */
#include "native.h"

#include <string.h>

enum { RECEIVERS = 64, CELL_BYTES = 256, BASE_MEMBERS = 9 };

typedef int (*Step)(const Point *self, int from);

static albedo_class *vec, *marker, *base, *leaf, *byte_type;
static albedo_loader *leaf_loader;
static albedo_object **object, **objects[RECEIVERS], **bytes;
static albedo_member *members;
static size_t member_count;
static albedo_method_ref step, constructor, take_text, take_bytes, take_vec;
static albedo_field_ref x;
static albedo_path path;
static long length;
static char *text, *path_text, *subclass_header;
/* Output variables of the cases. */
static albedo_class *klass;
static albedo_object *result_object;
static albedo_method_ref method;
static albedo_field_ref field;
static albedo_value value;
static albedo_function function;

#define BODY(text, body) {.declaration = (text), .function = (albedo_function)(body)}
#define FIELD(text) {.declaration = (text)}

static albedo_method_ref find_base_method(const char *name, const char *first_type_name, size_t count) {
  albedo_class *types[] = {NULL, int_type};
  check_status(albedo_type(vm, albedo_app_loader(vm), first_type_name, &types[0]));
  check_status(albedo_get_method(vm, base, ALBEDO_DECLARED, name, types, count, &method));
  return method;
}

static albedo_object **push_instance(albedo_class *instance_class) {
  albedo_object **slot = albedo_push(vm, allocate_object(instance_class));
  ((Point *)albedo_fields(*slot))->x = 1;
  check_status(albedo_get_field(vm, instance_class, ALBEDO_PUBLIC, "link", &field));
  check_status(albedo_set(vm, &field, *slot, albedo_reference(*slot)));
  return slot;
}

static void define_classes(void) {
  const albedo_member base_members[BASE_MEMBERS] = {FIELD("public int x"),
                                                    FIELD("public int y"),
                                                    FIELD("public Base link"),
                                                    FIELD("public static int shared"),
                                                    BODY("public Base(Base this, int, int)", point_init),
                                                    BODY("public int step(Base this, int)", point_step),
                                                    BODY("public static int take(String)", first_byte),
                                                    BODY("public static int take(byte[])", first_byte),
                                                    BODY("public static int take(Vec)", point_sum)};
  member_count = BASE_MEMBERS + get_setting("members", 10);
  members = memcpy(calloc(member_count, sizeof *members), base_members, sizeof base_members);
  for (size_t i = BASE_MEMBERS; i < member_count; i++)
    members[i] = i % 2 ? (albedo_member)BODY(format_text("public int m%zu(Base this, int)", i), point_step)
                       : (albedo_member)FIELD(format_text("public int f%zu", i));
  vec = define_class(NULL, "public struct Vec", small_members, 2);
  marker = define_class(NULL, "public interface Marker", NULL, 0);
  leaf = base = define_class(NULL, "public class Base implements Marker", members, member_count);
  path_text = "x";
  for (long level = 1; level <= get_setting("depth", 0); level++) {
    leaf = define_class(NULL, format_text("public class Level%ld extends %s", level, albedo_class_name(leaf)), NULL, 0);
    path_text = format_text("link.%s", path_text);
  }
  subclass_header = format_text("class Derived extends %s", albedo_class_name(leaf));
  for (long i = 0, receivers = get_setting("receivers", 1); i < RECEIVERS; i++) {
    albedo_member override = BODY(format_text("public int step(R%ld this, int)", i), point_steps[i % ROTATION]);
    objects[i] =
        push_instance(i < receivers ? define_class(NULL, format_text("public class R%ld extends Base", i), &override, 1)
                                    : albedo_class_of(vm, *objects[i - receivers]));
  }
}

/* Creates `loaders` live loaders that have each loaded a class, and `live_mib` MiB of linked objects. */
static void populate_runtime(void) {
  for (long i = get_setting("loaders", 0); i > 0; i--) {
    albedo_loader *loader = create_loader(NULL);
    albedo_hold(vm, albedo_loader_object(loader));
    check_status(albedo_load(vm, loader, "Base", &klass));
  }
  define_class(NULL, "struct Padding", &(albedo_member)FIELD("byte[240] data"), 1);
  albedo_class *cell =
      define_class(NULL, "class Cell", (albedo_member[]){FIELD("Cell link"), FIELD("Padding padding")}, 2);
  for (long mib = get_setting("live_mib", 0); mib > 0; mib--) {
    albedo_object **head = albedo_push(vm, NULL);
    for (int i = 0; i < (1 << 20) / CELL_BYTES; i++) {
      result_object = allocate_object(cell);
      albedo_store(vm, (albedo_object **)albedo_fields(result_object), *head);
      *head = result_object;
    }
  }
  check_status(albedo_collect(vm, NULL));
}

static void prepare_fixtures(void) {
  define_classes();
  object = push_instance(leaf);
  for (long i = get_setting("chain", 1); i > 0; i--)
    albedo_push(vm, albedo_loader_object(leaf_loader = create_loader(leaf_loader)));
  check_status(albedo_load(vm, leaf_loader, "Base", &klass));
  length = get_setting("length", 1000);
  text = memset(calloc(length + 1, 1), 'a', length);
  check_status(albedo_type(vm, leaf_loader, "byte", &byte_type));
  check_status(albedo_new_array(vm, byte_type, length, bytes = albedo_push(vm, NULL)));
  memcpy(albedo_elements(*bytes), text, length);
  step = find_base_method("step", "int", 1);
  constructor = find_base_method("<init>", "int", 2);
  take_text = find_base_method("take", "String", 1);
  take_bytes = find_base_method("take", "byte[]", 1);
  take_vec = find_base_method("take", "Vec", 1);
  check_status(albedo_get_field(vm, leaf, ALBEDO_PUBLIC, "x", &x));
  check_status(albedo_compile(vm, base, path_text, &path));
  populate_runtime();
}

static inline long invoke_static(albedo_method_ref *callee, albedo_value argument) {
  check_status(albedo_invoke(vm, callee, NULL, &argument, 1, &value));
  return value.as.integer;
}

static inline int call_step_function(void) { return ((Step)function)(albedo_fields(*object), 0); }
static inline int *get_int_field(void *fields, size_t offset) { return (int *)((char *)fields + offset); }

static albedo_status count_initialization(albedo_runtime *, albedo_class *, void *count) {
  ++*(int *)count;
  return ALBEDO_OK;
}

/* Defines the members of Base again, in a new loader, and initializes the class. */
static int define_with_options(albedo_class_options options) {
  check_status(albedo_define_with(vm, create_loader(NULL), "class Base", members, member_count, &options, &klass));
  return check_status(albedo_initialize(vm, klass));
}

/* The value 1 for the field `x`. */
static const albedo_value *get_initial_values(void) {
  static albedo_value *values;
  if (!values) *(values = calloc(member_count, sizeof *values)) = albedo_integer(1);
  return values;
}

static int read_and_release(albedo_weak *weak) {
  result_object = albedo_get_referent(vm, weak);
  albedo_release_weak(vm, weak);
  return result_object == *object;
}

/* Empties the queue, and returns whether it had an event of `kind`. */
static int drain_events(albedo_event_kind kind) {
  int has_kind = 0;
  for (albedo_event event; albedo_next_event(vm, &event);) has_kind |= event.kind == kind;
  return has_kind;
}

static albedo_status return_one(albedo_runtime *, albedo_object *, albedo_method *, const char *, albedo_value *,
                                size_t, albedo_value *result, void *) {
  *result = albedo_integer(1);
  return ALBEDO_OK;
}

static size_t count_annotations(albedo_status status, albedo_element *list) {
  check_status(status);
  size_t count = albedo_find_element(list, "java.lang.Deprecated") ? 0 : list->count;
  albedo_free_annotations(list);
  return count;
}

/* Defines `class A` from a class file, in a new loader. */
static albedo_loader *create_class_file_loader(void) {
  static const char file[] = "\xca\xfe\xba\xbe\0\0\0\x34\0\5\1\0\1A\7\0\1\1\0\x10java/lang/Object\7\0\3"
                             "\0\x21\0\2\0\4\0\0\0\0\0\0\0\0";
  albedo_loader *loader = create_loader(leaf_loader);
  check_status(albedo_define_class_file(vm, loader, file, sizeof file - 1, &klass));
  return loader;
}

static size_t count_checked_classes(albedo_loader *loader) {
  albedo_linkage_report *report;
  check_status(albedo_check_linkage(vm, loader, NULL, NULL, &report));
  size_t class_count = report->class_count;
  albedo_free_linkage_report(report);
  return class_count;
}

#define CASE(name, ...) LOOP(name, prepare_fixtures, __VA_ARGS__)

/* clang-format off */
CASE(open_close, albedo_runtime *other; check_status(albedo_open(NULL, &other, NULL, 0)); albedo_close(other); 1)
CASE(set_options, albedo_options options = albedo_get_options(vm); check_status(albedo_set_options(vm, &options)))
CASE(hold_release, albedo_handle *handle = albedo_hold(vm, NULL); albedo_rehold(vm, handle, *object);
     result_object = albedo_held(handle); albedo_release(vm, handle); result_object == *object)
CASE(push_pop, result_object = *albedo_push(vm, *object); albedo_pop(vm, 1); result_object == *object)
CASE(new_loader, create_loader(leaf_loader) != leaf_loader)
CASE(load_again, check_status(albedo_load(vm, leaf_loader, "Base", &klass)); klass == base)
CASE(load_first, check_status(albedo_load(vm, create_loader(leaf_loader), "Marker", &klass)); klass == marker)
CASE(load_absent, albedo_load(vm, leaf_loader, "Absent", &klass) == ALBEDO_CLASS_NOT_FOUND)
CASE(type, check_status(albedo_type(vm, leaf_loader, "Base[]", &klass)); klass != base)
CASE(define_wide, define_class(create_loader(NULL), "class Base", members, member_count) != base)
CASE(define_subclass, define_class(create_loader(leaf_loader), subclass_header, NULL, 0) != leaf)
CASE(define_class_file, create_class_file_loader(); !albedo_code_source(klass))
CASE(check_linkage, count_checked_classes(create_class_file_loader()) == 1)
CASE(define_hidden, define_with_options((albedo_class_options){.hidden = true}); albedo_class_object(klass) != NULL)
CASE(initializer, int runs = 0; define_with_options((albedo_class_options){.initialize = count_initialization, .data = &runs}); runs)
CASE(initial_values, define_with_options((albedo_class_options){.initial_values = get_initial_values()});
     *get_int_field(albedo_fields(allocate_object(klass)), 0))
CASE(weak, albedo_weak *weak; check_status(albedo_new_weak(vm, *object, &weak)); read_and_release(weak))
CASE(soft, albedo_weak *soft; check_status(albedo_new_soft(vm, *object, &soft)); read_and_release(soft))
CASE(load_event, check_status(albedo_subscribe(vm, ALBEDO_EVENT_LOAD, true));
     define_class(create_loader(NULL), "class Empty", NULL, 0); drain_events(ALBEDO_EVENT_LOAD))
CASE(gc_event, check_status(albedo_subscribe(vm, ALBEDO_EVENT_GC, true)); check_status(albedo_scavenge(vm, NULL));
     drain_events(ALBEDO_EVENT_GC))
CASE(redefine, check_status(albedo_redefine(vm, base, &(albedo_member)BODY("public int step(Base this, int)", point_step), 1)))
CASE(class_of, albedo_class_of(vm, *object) == leaf)
CASE(is_class_instance, albedo_is_instance(base, *object))
CASE(is_interface_instance, albedo_is_instance(marker, *object))
CASE(library, albedo_library *library; check_status(albedo_open_library(vm, "libbodies.so", &library));
     check_status(albedo_symbol(vm, library, "point_step", &function)); albedo_release_library(library); call_step_function())
CASE(allocate, allocate_object(leaf) != NULL)
CASE(new_instance, albedo_value arguments[] = {albedo_integer(1), albedo_integer(2)};
     check_status(albedo_new_instance(vm, &constructor, arguments, 2, &result_object)); *get_int_field(albedo_fields(result_object), 0))
CASE(new_array, check_status(albedo_new_array(vm, byte_type, length, &result_object)); albedo_length(result_object) == (size_t)length)
CASE(new_buffer, check_status(albedo_new_buffer(vm, byte_type, length, &result_object)); albedo_length(result_object) == (size_t)length)
CASE(intern, check_status(albedo_intern(vm, text, &result_object)); albedo_unbox(vm, result_object).length == (size_t)length)
CASE(public_method, check_status(albedo_get_method(vm, leaf, ALBEDO_PUBLIC, "step", &int_type, 1, &method)); method.method != NULL)
CASE(declared_method, check_status(albedo_get_method(vm, base, ALBEDO_DECLARED, "step", &int_type, 1, &method)); method.method != NULL)
CASE(absent_method, albedo_get_method(vm, leaf, ALBEDO_PUBLIC, "absent", NULL, 0, &method) == ALBEDO_NO_SUCH_METHOD)
CASE(public_field, check_status(albedo_get_field(vm, leaf, ALBEDO_PUBLIC, "x", &field)); field.field != NULL)
CASE(call, invoke_with_integer(&step, *object, 0))
CASE(call_each, invoke_with_integer(&step, *objects[i % RECEIVERS], 0))
CASE(call_boxed, value = albedo_integer(0); check_status(albedo_invoke_boxed(vm, &step, *object, &value, 1, &result_object));
     albedo_unbox(vm, result_object).as.integer)
CASE(call_text, invoke_static(&take_text, albedo_text(text)) == 'a')
CASE(call_bytes, invoke_static(&take_bytes, albedo_reference(*bytes)) == 'a')
CASE(call_struct, invoke_static(&take_vec, albedo_struct(vec, &(Point){1, 0})))
CASE(accessor, albedo_get_accessor(vm, &step).calls == 0)
CASE(get, check_status(albedo_get(vm, &x, *object, &value)); value.as.integer)
CASE(get_each, check_status(albedo_get(vm, &x, *objects[i % RECEIVERS], &value)); value.as.integer)
CASE(get_boxed, check_status(albedo_get_boxed(vm, &x, *object, &result_object)); albedo_unbox(vm, result_object).as.integer)
CASE(set, check_status(albedo_set(vm, &x, *object, albedo_integer(i))); *get_int_field(albedo_fields(*object), 0) == i)
CASE(bind, check_status(albedo_bind(vm, &step, leaf, &function)); call_step_function())
CASE(compile, check_status(albedo_compile(vm, base, path_text, &path)); *get_int_field(albedo_follow(&path, *object), 0))
/* Each traversal depends on the previous result, so that the processor cannot overlap short ones. */
CASE(follow, static int last; last = *get_int_field(albedo_follow(&path, *objects[last]), 0))
CASE(resolve_field, size_t offset; check_status(albedo_unsafe_field(vm, base, "int x", &offset)); *get_int_field(albedo_fields(*object), offset))
CASE(resolve_static, void *address; check_status(albedo_unsafe_static(vm, base, "static int shared", &address)); *get_int_field(address, 0) == 0)
CASE(resolve_method, check_status(albedo_unsafe_method(vm, base, "int step(int)", &function)); call_step_function())
CASE(annotations, albedo_element list; !(count_annotations(albedo_get_class_annotations(vm, leaf, ALBEDO_PUBLIC, &list), &list) +
     count_annotations(albedo_get_field_annotations(vm, x.field, &list), &list) +
     count_annotations(albedo_get_method_annotations(vm, step.method, &list), &list) +
     count_annotations(albedo_get_parameter_annotations(vm, step.method, 0, &list), &list)))
CASE(flags, albedo_get_class_flags(base) & albedo_get_field_flags(x.field) & albedo_get_method_flags(step.method))
CASE(metadata, check_status(albedo_get_nest_host(vm, base, &klass)); check_status(albedo_get_enum_constants(vm, base, &result_object));
     !albedo_get_parameter_name(step.method, 0) && !albedo_get_record_component_name(base, 0) &&
     !albedo_get_permitted_subclass_name(base, 0) && !albedo_get_component_type(base))
CASE(proxy, check_status(albedo_create_proxy(vm, leaf_loader, &marker, 1, return_one, NULL, &result_object)); albedo_is_instance(marker, result_object))
CASE(scavenge, check_status(albedo_scavenge(vm, NULL)))
CASE(collect, check_status(albedo_collect(vm, NULL)))
CASE(churn, check_status(albedo_churn(vm, length * 1000)))
CASE(stats, albedo_get_stats(vm).classes > 0)
CASE(verify, check_status(albedo_verify(vm)))
/* clang-format on */
