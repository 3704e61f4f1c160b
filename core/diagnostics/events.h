/* Events are queued until the embedder can run their handlers. They hold names, never classes or loaders. */
#ifndef ALBEDO_DIAGNOSTICS_EVENTS_H
#define ALBEDO_DIAGNOSTICS_EVENTS_H

#include "model/member.h"

typedef enum EventKind : uint8_t {
  EVENT_GC,
  EVENT_LOAD,
  EVENT_UNLOAD,
  EVENT_INFLATE,
  EVENT_COMPILE,
  EVENT_DEOPTIMIZE,
  EVENT_KINDS,
} EventKind;

typedef struct GcEvent {
  uint64_t id;
  bool full, timed; /* timed: `user_seconds` and `system_seconds` are set */
  const char *cause;
  double time, date, seconds, user_seconds, system_seconds;
  size_t metadata_before, metadata_bytes, dictionary_entries, unloaded_loaders, unloaded_classes;
  unsigned workers;
  GcStatistics cycle;
} GcEvent;

typedef struct Event {
  struct Event *next;
  EventKind kind;
  const GcEvent *collection;                               /* of EVENT_GC */
  const char *class_name, *loader_name, *name, *member_id; /* the last two of EVENT_INFLATE */
  const char *reason;                                      /* of EVENT_DEOPTIMIZE */
  size_t code_bytes;
} Event;

typedef struct EventQueue {
  Event *first, *last;
  bool is_subscribed[EVENT_KINDS];
  bool delivering; /* the embedder's handlers are running */
} EventQueue;

/* An event is lost only if the system has no memory for it. */
void events_post_collection(EventQueue *queue, const GcEvent *collection);
void events_post_class(EventQueue *queue, EventKind kind, const Class *klass);
void events_post_inflation(EventQueue *queue, const Method *method, const Loader *loader, size_t code_bytes);
void events_post_compilation(EventQueue *queue, EventKind kind, const char *name, const char *reason,
                             size_t code_bytes);

/* Frees the first event. */
void events_drop(EventQueue *queue);

#endif
