#include "binding/support/events.h"

#include "binding/support/arguments.h"
#include "binding/support/binding_state.h"
#include "binding/support/callback_errors.h"
#include "binding/support/lua_collector.h"
#include "binding/support/protected_call.h"

static const char *const event_names[] = {"gc", "load", "unload", "inflate", "compile", "deoptimize", nullptr};

static void push_root_timings(lua_State *L, const GcStatistics *cycle) {
  lua_createtable(L, 0, (int)cycle->group_count);
  for (const GroupTiming *group = cycle->groups; group < cycle->groups + cycle->group_count; group++) {
    lua_createtable(L, 0, 3);
    set_count_field(L, "visited", group->visited);
    set_number_field(L, "seconds", group->seconds);
    set_count_field(L, "worker", group->worker);
    lua_setfield(L, -2, group->name);
  }
}

void push_gc_event(lua_State *L, const GcEvent *collection) {
  const GcStatistics *cycle = &collection->cycle;
  const HeapUsage *before = &cycle->before, *after = &cycle->after;
  size_t peak_old_bytes = before->old > after->old ? before->old : after->old;
  const struct {
    const char *name;
    uint64_t count;
  } counts[] = {{"id", collection->id},
                {"before", get_used_heap_bytes(before)},
                {"after", get_used_heap_bytes(after)},
                {"copied", cycle->copied},
                {"promoted", cycle->promoted},
                {"metadata_before", collection->metadata_before},
                {"metadata_bytes", collection->metadata_bytes},
                {"dictionary_entries", collection->dictionary_entries},
                {"soft_cleared", cycle->soft_cleared},
                {"unloaded_loaders", collection->unloaded_loaders},
                {"unloaded_classes", collection->unloaded_classes},
                {"workers", collection->workers},
                {"young_before", before->eden + before->survivor},
                {"young_after", after->eden + after->survivor},
                {"young_capacity", after->eden_capacity + after->survivor_capacity},
                {"eden_before", before->eden},
                {"eden_after", after->eden},
                {"eden_capacity", after->eden_capacity},
                {"survivor_before", before->survivor},
                {"survivor_after", after->survivor},
                {"survivor_capacity", after->survivor_capacity},
                {"old_before", before->old},
                {"old_after", after->old},
                {"old_capacity", peak_old_bytes > after->old_capacity ? peak_old_bytes : after->old_capacity}};
  lua_createtable(L, 0, 36);
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) set_count_field(L, counts[i].name, counts[i].count);
  set_string_field(L, "kind", collection->full ? "full" : "young");
  set_string_field(L, "cause", collection->cause);
  set_number_field(L, "time", collection->time);
  set_number_field(L, "date", collection->date);
  set_number_field(L, "seconds", collection->seconds);
  if (collection->timed) {
    set_number_field(L, "user_seconds", collection->user_seconds);
    set_number_field(L, "system_seconds", collection->system_seconds);
  }
  lua_pushboolean(L, cycle->promotion_failed);
  lua_setfield(L, -2, "promotion_failed");
  push_root_timings(L, cycle);
  lua_setfield(L, -2, "roots");
}

static int deliver_first_event(lua_State *L) {
  BindingState *binding = lua_touserdata(L, 1);
  const Event *event = binding->runtime->loader_graph.events.first;
  ASSERT(event && binding->runtime->loader_graph.events.delivering);
  registry_push(L, binding, REGISTRY_LUA_FUNCTIONS);
  lua_getfield(L, -1, "deliver");
  registry_push(L, binding, REGISTRY_BINDING);
  lua_pushstring(L, event_names[event->kind]);
  if (event->kind == EVENT_GC) {
    push_gc_event(L, event->collection);
  } else {
    lua_createtable(L, 0, 3);
    set_string_field(L, "name", event->name ? event->name : event->class_name);
    set_string_field(L, "class", event->class_name);
    set_string_field(L, "loader", event->loader_name);
  }
  if (event->kind == EVENT_INFLATE) {
    set_string_field(L, "id", event->member_id);
    set_string_field(L, "method", event->member_id);
  }
  if (event->kind >= EVENT_INFLATE) set_count_field(L, "code_bytes", event->code_bytes);
  if (event->kind == EVENT_DEOPTIMIZE) set_string_field(L, "reason", event->reason);
  lua_call(L, 3, 0);
  return 0;
}

/* A handler that collects queues another event, so delivery stops after MAX_ROUNDS and the remaining events stay
   queued. No event is delivered in a finalizer, where a handler's error would be lost. */
bool events_try_deliver(lua_State *L, BindingState *binding) {
  EventQueue *queue = &binding->runtime->loader_graph.events;
  if (queue->delivering || binding->close_state == RUNTIME_CLOSED || is_in_finalizer(L) || !lua_checkstack(L, 4))
    return true;
  callback_report_wrong_thread(L, binding);
  constexpr unsigned MAX_ROUNDS = 8;
  const Event *last_of_round = nullptr;
  bool has_failed = false;
  queue->delivering = true;
  for (unsigned round_count = 0; queue->first && round_count < MAX_ROUNDS; events_drop(queue)) {
    if (!last_of_round) last_of_round = queue->last;
    if (queue->first == last_of_round) {
      last_of_round = nullptr;
      round_count++;
    }
    lua_pushcfunction(L, deliver_first_event);
    lua_pushlightuserdata(L, binding);
    if (binding_pcall(L, binding, 1, 0) == LUA_OK) continue;
    if (has_failed) lua_pop(L, 1);
    has_failed = true;
  }
  queue->delivering = false;
  return !has_failed;
}

int events_subscribe(lua_State *L) {
  BindingState *binding = check_runtime(L, 1);
  if (binding->close_state == RUNTIME_CLOSED) return 0;
  if (strcmp(luaL_checkstring(L, 2), "callback_error") == 0)
    binding->runtime->callbacks.has_error_handler = lua_toboolean(L, 3);
  else
    binding->runtime->loader_graph.events.is_subscribed[luaL_checkoption(L, 2, nullptr, event_names)] =
        lua_toboolean(L, 3);
  return 0;
}
