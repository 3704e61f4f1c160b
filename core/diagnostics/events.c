#include "diagnostics/events.h"

#include <stdlib.h>

/* Not counted as metadata, so that a subscription does not affect when collections run. */
static Event *enqueue_event(EventQueue *queue, EventKind kind, size_t extra_bytes) {
  Event *event = queue->is_subscribed[kind] ? calloc(1, sizeof *event + extra_bytes) : nullptr;
  if (!event) return nullptr;
  event->kind = kind;
  *(queue->first ? &queue->last->next : &queue->first) = event;
  return queue->last = event;
}

static const char *append_text(char **end, const char *text) {
  char *start = *end;
  *end = stpcpy(start, text) + 1;
  return start;
}

static Event *enqueue_named_event(EventQueue *queue, EventKind kind, const Class *klass, const Loader *loader,
                                  size_t extra_bytes, char **end) {
  DisplayName display_name = format_loader_name(loader);
  const char *loader_name = loader->name ? loader->name->text : display_name.text;
  Event *event = enqueue_event(queue, kind, klass->name->length + strlen(loader_name) + 2 + extra_bytes);
  if (!event) return nullptr;
  *end = (char *)(event + 1);
  event->class_name = append_text(end, klass->name->text);
  event->loader_name = append_text(end, loader_name);
  return event;
}

void events_post_collection(EventQueue *queue, const GcEvent *collection) {
  Event *event = enqueue_event(queue, EVENT_GC, sizeof *collection);
  if (event) event->collection = memcpy(event + 1, collection, sizeof *collection);
}

void events_post_class(EventQueue *queue, EventKind kind, const Class *klass) {
  char *end;
  if (queue->is_subscribed[kind]) enqueue_named_event(queue, kind, klass, klass->loader, 0, &end);
}

void events_post_inflation(EventQueue *queue, const Method *method, const Loader *loader, size_t code_bytes) {
  if (!queue->is_subscribed[EVENT_INFLATE]) return;
  const Member *member = &method->member;
  size_t id_bytes = member_format_id(member, nullptr, 0) + 1;
  char *end;
  Event *event =
      enqueue_named_event(queue, EVENT_INFLATE, member->owner, loader, member->name->length + 1 + id_bytes, &end);
  if (!event) return;
  event->code_bytes = code_bytes;
  event->name = append_text(&end, member->name->text);
  event->member_id = end;
  member_format_id(member, end, id_bytes);
}

void events_post_compilation(EventQueue *queue, EventKind kind, const char *name, const char *reason,
                             size_t code_bytes) {
  Event *event = enqueue_event(queue, kind, strlen(name) + strlen(reason) + 2);
  if (!event) return;
  char *end = (char *)(event + 1);
  event->name = append_text(&end, name);
  event->reason = *reason ? append_text(&end, reason) : nullptr;
  event->code_bytes = code_bytes;
}

void events_drop(EventQueue *queue) {
  Event *event = queue->first;
  queue->first = event->next;
  free(event);
}
