/* albedo.h: explicit collections and events. */
#include "api/api.h"

static_assert(+ALBEDO_EVENT_GC == EVENT_GC && +ALBEDO_EVENT_LOAD == EVENT_LOAD &&
              +ALBEDO_EVENT_UNLOAD == EVENT_UNLOAD && +ALBEDO_EVENT_INFLATE == EVENT_INFLATE);

static albedo_collection summarize_collection(const GcEvent *record) {
  const GcStatistics *cycle = &record->cycle;
  return (albedo_collection){record->seconds,
                             get_used_heap_bytes(&cycle->before),
                             get_used_heap_bytes(&cycle->after),
                             cycle->copied,
                             cycle->promoted,
                             record->unloaded_loaders,
                             record->unloaded_classes};
}

Status albedo_scavenge(Runtime *runtime, albedo_collection *collection) {
  GcEvent record;
  TRY(runtime_scavenge(runtime, "Explicit", &record));
  if (collection) *collection = summarize_collection(&record);
  return ALBEDO_OK;
}

Status albedo_collect(Runtime *runtime, albedo_collection *collection) {
  GcEvent record;
  TRY(runtime_collect(runtime, "System.gc()", false, &record));
  if (collection) *collection = summarize_collection(&record);
  return ALBEDO_OK;
}

Status albedo_subscribe(Runtime *runtime, albedo_event_kind kind, bool is_subscribed) {
  if ((unsigned)kind > ALBEDO_EVENT_INFLATE)
    return SET_ERROR(&runtime->universe, ALBEDO_ILLEGAL_ARGUMENT, "kind %d is not an albedo_event_kind", (int)kind);
  runtime->loader_graph.events.is_subscribed[kind] = is_subscribed;
  return ALBEDO_OK;
}

bool albedo_next_event(Runtime *runtime, albedo_event *event) {
  EventQueue *queue = &runtime->loader_graph.events;
  CRuntime *owner = get_c_runtime(runtime);
  if (owner->has_returned_event) events_drop(queue);
  const Event *first = queue->first;
  owner->has_returned_event = first != nullptr;
  if (!first) return false;
  *event = (albedo_event){.kind = (albedo_event_kind)first->kind,
                          .class_name = first->class_name,
                          .loader_name = first->loader_name,
                          .method_id = first->member_id,
                          .code_bytes = first->code_bytes};
  if (first->kind == EVENT_GC) {
    event->cause = first->collection->cause;
    event->is_full = first->collection->full;
    event->collection = summarize_collection(first->collection);
  }
  return true;
}
