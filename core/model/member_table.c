#include "model/member_table.h"

#include "model/limits.h"
#include "model/member.h"

/* Each link is a member's index + 1, or 0. The first two are indexed by bucket, and the last by member. */
typedef struct MemberLinks {
  uint16_t last_by_name, first_by_signature, next_by_signature;
} MemberLinks;

static_assert(MAX_MEMBERS <= UINT16_MAX);

static MemberLinks *get_links(const MemberTable *table, uint64_t index) {
  return (MemberLinks *)(table->name_buckets + table->mask + 1) + (index & table->mask);
}

Member *member_table_find_by_signature(const MemberTable *table, const Symbol *name, uint32_t signature_hash,
                                       const Member *previous) {
  if (!table->count || !name) return nullptr;
  ASSERT(!previous || table->items[previous->position] == previous);
  unsigned link = previous ? get_links(table, previous->position)->next_by_signature
                           : get_links(table, name->hash + signature_hash)->first_by_signature;
  for (; link; link = get_links(table, link - 1)->next_by_signature) {
    Member *member = table->items[link - 1];
    COUNT_MEMBER_VISIT(member->owner->universe);
    if (member->name == name && member_get_signature_hash(member) == signature_hash) return member;
  }
  return nullptr;
}

static void append_member(MemberTable *table, Member *member) {
  ASSERT(table->items && table->count <= table->mask && table->count < MAX_MEMBERS);
  COUNT_MEMBER_VISIT(member->owner->universe);
  uint64_t hash = member->name->hash;
  uint16_t *last = &get_links(table, hash)->last_by_name;
  uint16_t *first = &get_links(table, hash + member_get_signature_hash(member))->first_by_signature;
  *(*last ? &table->items[*last - 1]->next_in_bucket : &table->name_buckets[hash & table->mask]) = member;
  get_links(table, table->count)->next_by_signature = *first;
  *first = *last = (uint16_t)(table->count + 1);
  member->next_in_bucket = nullptr;
  member->position = table->count;
  table->items[table->count++] = member;
}

Status class_reserve_members(Class *klass, size_t added_count) {
  Universe *universe = klass->universe;
  MemberTable previous = klass->members;
  if (added_count > MAX_MEMBERS - previous.count)
    return SET_ERROR(universe, ALBEDO_CLASS_FORMAT, "%s has more than the limit of %d members", klass->name->text,
                     MAX_MEMBERS);
  size_t count = previous.count + added_count, capacity = 1;
  if (previous.items && count <= previous.mask + 1) return ALBEDO_OK;
  while (capacity < count) capacity *= 2;
  Member **items = memory_allocate(&universe->memory, capacity * (2 * sizeof(Member *) + sizeof(MemberLinks)));
  if (!items) return SET_NO_METADATA_ERROR(universe);
  klass->members = (MemberTable){.items = items, .name_buckets = items + capacity, .mask = (uint32_t)capacity - 1};
  for (uint32_t i = 0; previous.items && i < previous.count; i++) append_member(&klass->members, previous.items[i]);
  memory_free(&universe->memory, previous.items);
  return ALBEDO_OK;
}

void class_add_member(Class *klass, Member *member) {
  append_member(&klass->members, member);
  if (member->kind != MEMBER_METHOD || member_is_static(member)) return;
  if (member->modifiers & MOD_FINAL) klass->has_finals = true;
  if (!(member->modifiers & MOD_ABSTRACT)) klass->has_defaults = true; /* includes private methods, as in HotSpot */
}

void member_table_free(MemberTable *table, Memory *memory) {
  for (uint32_t i = 0; i < table->count; i++) member_destroy(table->items[i]);
  memory_free(memory, table->items);
}

size_t member_table_get_size(const MemberTable *table) {
  size_t bytes = memory_get_block_size(table->items);
  for (uint32_t i = 0; i < table->count; i++) bytes += memory_get_block_size(table->items[i]);
  return bytes;
}
