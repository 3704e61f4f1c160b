#include "runtime/boot.h"

#include "model/link.h"
#include "runtime/builtins.h"
#include "runtime/class_files.h"

static_assert(sizeof(void *) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "Albedo needs a 64-bit little-endian processor");

static Status create_primitives(Runtime *runtime) {
  Universe *universe = &runtime->universe;
  for (unsigned i = 0; i < PRIMITIVE_COUNT; i++) {
    ClassDescriptor descriptor = {runtime->loader_graph.boot, string_view_of(primitive_table[i].name), CLASS_PRIMITIVE,
                                  .modifiers = MOD_PUBLIC | MOD_ABSTRACT | MOD_FINAL};
    TRY(class_create(universe, &descriptor, &universe->primitives[i]));
    Class *primitive = universe->primitives[i];
    primitive->primitive = (uint8_t)i;
    primitive->scalar = (uint8_t)primitive_table[i].scalar;
    primitive->bytes = primitive_table[i].bytes;
    primitive->alignment = primitive_table[i].bytes ? primitive_table[i].bytes : 1;
  }
  return ALBEDO_OK;
}

/* Whether the instance fields of a JDK's class fit the objects that Albedo makes: a box has its value, and any other
   class none. Those of String are never accessed. */
static bool has_builtin_fields(const Class *klass, ClassKind kind) {
  unsigned count = 0;
  FOR_EACH_FIELD(field, klass, false) {
    const char *box = field_is_primitive(field) ? primitive_table[field->member.type.resolved->primitive].box : nullptr;
    count += box && strcmp(box, klass->name->text) == 0 ? 1 : 2;
  }
  return kind == CLASS_STRING || count == (kind == CLASS_BOX);
}

/* The class has the supertypes and the members of the JDK's, and Albedo's representation of its instances. */
static Status load_jdk_class(Runtime *runtime, const char *name, ClassKind kind, const Class *super, Class **klass) {
  Universe *universe = &runtime->universe;
  TRY(loader_try_load(universe, runtime->loader_graph.boot, string_view_of(name), klass));
  if (!*klass || (*klass)->super != super || ((*klass)->kind == CLASS_INTERFACE) != (kind == CLASS_INTERFACE) ||
      (kind >= CLASS_STRING && !((*klass)->modifiers & MOD_FINAL)) || !has_builtin_fields(*klass, kind))
    return SET_ERROR(universe, ALBEDO_IO, "the JDK in %.800s has no %s that Albedo can use", universe->options.jdk,
                     name);
  (*klass)->kind = kind;
  builtins_attach(*klass);
  return class_link(*klass);
}

static Status create_class(Runtime *runtime, const char *name, ClassKind kind, unsigned modifiers, Class *super,
                           Class **klass) {
  Universe *universe = &runtime->universe;
  if (universe->options.jdk) return load_jdk_class(runtime, name, kind, super, klass);
  bool adds_serializable = super && super == universe->object; /* String, Number, Boolean and Character */
  ClassDescriptor descriptor = {runtime->loader_graph.boot, string_view_of(name), kind,   MOD_PUBLIC | modifiers, super,
                                &universe->serializable,    adds_serializable,    nullptr};
  TRY(class_create(&runtime->universe, &descriptor, klass));
  Status status = loader_register_class(&runtime->loader_graph, *klass);
  if (status) class_destroy(*klass);
  return status ? status : class_initialize(*klass);
}

static Status create_java_lang(Runtime *runtime) {
  Universe *universe = &runtime->universe;
  TRY(create_class(runtime, "java.lang.Object", CLASS_PLAIN, 0, nullptr, &universe->object));
  if (!universe->options.jdk) TRY(builtins_declare(universe->object));
  unsigned interface_flags = MOD_INTERFACE | MOD_ABSTRACT;
  TRY(create_class(runtime, "java.lang.Cloneable", CLASS_INTERFACE, interface_flags, nullptr, &universe->cloneable));
  TRY(create_class(runtime, "java.io.Serializable", CLASS_INTERFACE, interface_flags, nullptr,
                   &universe->serializable));
  TRY(create_class(runtime, "java.lang.String", CLASS_STRING, MOD_FINAL, universe->object, &universe->string));
  TRY(create_class(runtime, "java.lang.Number", CLASS_PLAIN, MOD_ABSTRACT, universe->object, &universe->number));
  if (!universe->options.jdk) TRY(class_declare_members(universe->number, nullptr, 0));
  for (unsigned i = PRIMITIVE_BOOLEAN; i <= PRIMITIVE_DOUBLE; i++) {
    Class *super = i == PRIMITIVE_BOOLEAN || i == PRIMITIVE_CHAR ? universe->object : universe->number;
    TRY(create_class(runtime, primitive_table[i].box, CLASS_BOX, MOD_FINAL, super, &universe->boxes[i]));
    universe->boxes[i]->primitive = (uint8_t)i;
  }
  Class *argument_array_class;
  TRY(class_array_of(universe->object, 1, &argument_array_class));
  return class_link(argument_array_class);
}

static Status add_shape(Universe *universe, ShapeKind kind, uint32_t bytes, Class *owner, uint32_t *index) {
  *index = heap_add_shape(universe->heap, (Shape){.bytes = bytes, .kind = kind, .owner = owner});
  return *index ? ALBEDO_OK : SET_NO_MEMORY_ERROR(&universe->error);
}

Status boot_create(Runtime *runtime) {
  Universe *universe = &runtime->universe;
  ClassLoaderGraph *loader_graph = &runtime->loader_graph;
  CallRuntime *call_runtime = &runtime->call_runtime;
  universe->constructor_name = symbol_intern(universe, string_view_of("<init>"));
  call_runtime->stub_loader_name = symbol_intern(universe, string_view_of("DelegatingClassLoader"));
  call_runtime->method_stub_name = symbol_intern(universe, string_view_of("GeneratedMethodAccessor"));
  call_runtime->constructor_stub_name = symbol_intern(universe, string_view_of("GeneratedConstructorAccessor"));
  if (!universe->constructor_name || !call_runtime->stub_loader_name || !call_runtime->method_stub_name ||
      !call_runtime->constructor_stub_name)
    return SET_NO_METADATA_ERROR(universe);
  TRY(add_shape(universe, SHAPE_LOADER_MIRROR, sizeof(LoaderMirror), nullptr, &universe->loader_mirror_shape));
  TRY(add_shape(universe, SHAPE_REFERENCE, sizeof(Reference), nullptr, &universe->reference_shape));
  TRY(loader_create(loader_graph, nullptr, string_view_of("boot"), sizeof(Loader), &loader_graph->boot));
  TRY(loader_create(loader_graph, loader_graph->boot, string_view_of("app"), sizeof(Loader), &loader_graph->app));
  loader_graph->find_on_class_path = find_on_class_path;
  if (universe->options.jdk) TRY(runtime_open_jdk(runtime, universe->options.jdk));
  TRY(create_primitives(runtime));
  TRY(create_java_lang(runtime));
  /* C may store a loader's object in any Object field. */
  universe->heap->shapes[universe->loader_mirror_shape].owner = universe->object;
  TRY(add_shape(universe, SHAPE_FOREIGN, sizeof(Foreign), universe->object, &universe->foreign_shape));
  /* No declaration can spell this package, so no class shares it. */
  ClassDescriptor descriptor = {loader_graph->app,
                                string_view_of("<script>.Main"),
                                CLASS_PLAIN,
                                MOD_FINAL | MOD_ABSTRACT,
                                universe->object,
                                nullptr,
                                0,
                                nullptr};
  return class_create(universe, &descriptor, &runtime->top_level_class);
}

void boot_destroy(Runtime *runtime) {
  Universe *universe = &runtime->universe;
  for (unsigned i = 0; i <= PRIMITIVE_COUNT; i++) {
    Class *klass = i < PRIMITIVE_COUNT ? universe->primitives[i] : runtime->top_level_class;
    runtime_release_class_data(runtime, klass);
    class_destroy(klass);
  }
  symbol_release(universe, universe->constructor_name);
  symbol_release(universe, runtime->call_runtime.stub_loader_name);
  symbol_release(universe, runtime->call_runtime.method_stub_name);
  symbol_release(universe, runtime->call_runtime.constructor_stub_name);
}
