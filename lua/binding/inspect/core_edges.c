/* The edges of the core's heap, and those from a loader or a class to its Lua values. */
#include "base/size.h"
#include "binding/call/method_binding.h"
#include "binding/call/upcall.h"
#include "binding/gc/anchors.h"
#include "binding/gc/object_proxy.h"
#include "binding/inspect/heap_search.h"
#include "binding/marshal/class_proxy.h"
#include "binding/marshal/loader_proxy.h"
#include "binding/support/binding_state.h"
#include "binding/support/userdata_type.h"
#include "heap/companions.h"
#include "heap/pointers.h"

static void reach_registry_value(Search *search, Edge edge, BindingState *binding, RegistryIndex registry_index) {
  registry_push(search->L, binding, registry_index);
  search_reach_value(search, edge);
}

static void follow_open_callbacks(Search *search, const BindingState *binding) {
  for (const Upcall *callback = binding->runtime->callbacks.open; callback; callback = callback->next) {
    Edge edge = EDGE(CALLBACK, .member = &callback->method->member);
    search_reach_class(search, edge, callback->method->member.owner);
    push_callback_receiver(search->L, callback);
    search_reach_value(search, edge);
  }
}

void follow_runtime(Search *search, BindingState *binding) {
  reach_registry_value(search, EDGE(OPTION, .text = "security"), binding, REGISTRY_SECURITY_HOOK);
  reach_registry_value(search, EDGE(RUNTIME, .text = "state"), binding, REGISTRY_STATE);
  reach_registry_value(search, EDGE(RUNTIME, .text = "functions"), binding, REGISTRY_LUA_FUNCTIONS);
  reach_registry_value(search, EDGE(RUNTIME, .text = "pending error"), binding, REGISTRY_PENDING_ERROR);
  /* The garbage of another runtime retains its Lua values until that runtime collects. */
  if (binding != search->binding && search_may_follow_weak_edges(search))
    reach_registry_value(search, EDGE(RUNTIME, .text = "uncollected values"), binding, REGISTRY_ANCHORS);
  if (!binding->runtime) return;
  const ClassLoaderGraph *loader_graph = &binding->runtime->loader_graph;
  search_reach_object(search, EDGE(RUNTIME, .text = "app"), binding, loader_graph->app->object);
  search_reach_object(search, EDGE(RUNTIME, .text = "boot"), binding, loader_graph->boot->object);
  follow_open_callbacks(search, binding);
  if (loader_graph->universe.options.class_unloading || !search_may_follow_weak_edges(search)) return;
  for (size_t i = 0; i < loader_graph->loaders.count; i++)
    search_reach_object(search, EDGE(OPTION, .text = "class_unloading"), binding,
                        loader_graph->loaders.items[i]->object);
}

static void follow_loader(Search *search, BindingState *binding, const Loader *loader) {
  lua_State *L = search->L;
  if (loader->parent) search_reach_object(search, UNNAMED(PARENT), binding, loader->parent->object);
  for (Class *klass = loader->classes; klass; klass = klass->next) search_reach_class(search, UNNAMED(DEFINED), klass);
  for (const DictionaryEntry *entry = loader->entries; entry; entry = entry->next_of_loader)
    if (!entry_is_defining(entry)) search_reach_class(search, UNNAMED(LOADED), entry->klass);
  if (binding != search->binding) reach_registry_value(search, UNNAMED(RUNTIME), binding, REGISTRY_BINDING);
  if (!loader_get_mirror(loader)->embedder_mirror) return;
  push_loader_finder(L, binding, loader);
  search_reach_value(search, UNNAMED(FIND));
  push_anchored(L, binding, loader_get_mirror(loader)->embedder_mirror);
  search_reach_value(search, UNNAMED(SAME));
}

static Object *load_reference(const void *base, uint32_t offset) {
  return *(Object *const *)((const char *)base + offset);
}

typedef struct PointerTracer {
  Tracer tracer;
  Search *search;
  BindingState *binding;
} PointerTracer;

static void reach_pointer_target(Tracer *tracer, Object **slot) {
  const PointerTracer *context = (PointerTracer *)tracer;
  search_reach_object(context->search, UNNAMED(POINTER), context->binding, *slot);
}

static PointerTracer create_pointer_tracer(Search *search, BindingState *binding) {
  heap_sort_pointer_targets(binding->runtime->universe.heap);
  return (PointerTracer){{reach_pointer_target}, search, binding};
}

void follow_pointers(Search *search, BindingState *binding, const Object *object) {
  PointerTracer context = create_pointer_tracer(search, binding);
  heap_trace_pointers(binding->runtime->universe.heap, object, &context.tracer);
}

void follow_object(Search *search, BindingState *binding, Object *object) {
  const Shape *shape = heap_get_shape(binding->runtime->universe.heap, object);
  if (shape->kind == SHAPE_LOADER_MIRROR) {
    follow_loader(search, binding, ((LoaderMirror *)object)->structure);
    return;
  }
  if (shape->kind == SHAPE_REFERENCE) {
    const Reference *reference = (Reference *)object;
    if (reference->last_use_time > 0 && search_may_follow_weak_edges(search))
      search_reach_object(search, UNNAMED(SOFT), binding, reference->referent);
    return;
  }
  search_reach_class(search, UNNAMED(CLASS), shape->owner);
  search_reach_object(search, UNNAMED(SAME), binding, companions_get(binding->runtime->universe.heap, object));
  for (uint32_t i = 0; i < shape->reference_count; i++) {
    uint32_t offset = shape->reference_offsets[i];
    search_reach_object(search, EDGE(SLOT, .number = offset - (int64_t)sizeof(Object)), binding,
                        load_reference(object, offset));
  }
  follow_pointers(search, binding, object);
  if (shape->kind != SHAPE_REFERENCE_ARRAY) return;
  Object **elements = (Object **)((Array *)object)->elements;
  for (int64_t i = 0; i < (int64_t)((Array *)object)->length; i++)
    search_reach_object(search, EDGE(ELEMENT, .number = i + 1), binding, elements[i]);
}

/* The class's userdata is on top. */
static void follow_members(Search *search, const Class *klass) {
  lua_State *L = search->L;
  bool has_members = lua_getiuservalue(L, -1, CLASS_MEMBERS) == LUA_TTABLE;
  for (uint32_t i = 0; has_members && i < klass->members.count; i++) {
    const Member *member = klass->members.items[i];
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    if (get_userdata_type(L, -1, nullptr) == USERDATA_METHOD_BINDING) {
      lua_getiuservalue(L, -1, METHOD_BINDING_BODY);
      lua_replace(L, -2);
    }
    search_reach_value(search, (Edge){member->kind == MEMBER_FIELD ? EDGE_INITIAL : EDGE_BODY, {.member = member}});
  }
  if (has_members) {
    lua_rawgeti(L, -1, 0);
    search_reach_value(search, UNNAMED(INITIALIZER));
  }
  lua_pop(L, 1);
}

/* The class's userdata is on top. */
static void follow_user_table(Search *search, int user_value) {
  lua_State *L = search->L;
  if (lua_getiuservalue(L, -1, user_value) == LUA_TTABLE)
    for (lua_pushnil(L); lua_next(L, -2);) {
      search_reach_value(search, UNNAMED(HOLDS));
      lua_pushvalue(L, -1);
      search_reach_value(search, UNNAMED(HOLDS));
    }
  lua_pop(L, 1);
}

void follow_class(Search *search, Class *klass) {
  BindingState *binding = get_binding(klass->universe);
  search_reach_object(search, UNNAMED(LOADER), binding, klass->loader_data->object);
  search_reach_class(search, UNNAMED(DEFINED), klass->array_class);
  int64_t template_offset =
      (int64_t)size_min((uintptr_t)klass->instance_template - (uintptr_t)klass->statics, INT64_MAX);
  for (uint32_t i = 0; i < klass->root_count; i++) {
    int64_t offset = klass->root_offsets[i];
    Edge edge =
        offset < template_offset ? EDGE(STATIC, .number = offset) : EDGE(PROTOTYPE, .number = offset - template_offset);
    search_reach_object(search, edge, binding, load_reference(klass->statics, klass->root_offsets[i]));
  }
  FOR_EACH_STATIC_BLOCK(block, klass) {
    for (uint32_t i = 0; i < block->root_count; i++) {
      int64_t offset = block->first_offset + block->root_offsets[i];
      Edge edge =
          block->data == klass->instance_template ? EDGE(PROTOTYPE, .number = offset) : EDGE(STATIC, .number = offset);
      search_reach_object(search, edge, binding, *static_block_get_root(block, i));
    }
  }
  PointerTracer context = create_pointer_tracer(search, binding);
  class_trace_static_pointers(klass, &context.tracer);
  if (!klass->embedder_data) return;
  push_class(search->L, binding, klass);
  follow_members(search, klass);
  follow_user_table(search, CLASS_EXTRAS);
  follow_user_table(search, CLASS_RESOLVED_MEMBERS);
  search_reach_value(search, UNNAMED(SAME));
}
