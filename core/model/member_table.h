/* The members that one class declares, in declaration order, indexed by name and by signature hash. Members are only
   appended, so a member's index never changes. A zeroed table is empty. */
#ifndef ALBEDO_MODEL_MEMBER_TABLE_H
#define ALBEDO_MODEL_MEMBER_TABLE_H

#include "model/symbol.h"

typedef struct albedo_class Class;
typedef struct Member Member;

/* One block holds `items`, `name_buckets` and the MemberLinks, each with `mask + 1` elements. */
typedef struct MemberTable {
  Member **items;
  Member **name_buckets; /* chained through Member.next_in_bucket */
  uint32_t count, mask;
} MemberTable;

/* Reserves capacity for `added_count` calls of class_add_member, which cannot fail and takes ownership of `member`. */
[[nodiscard]] Status class_reserve_members(Class *klass, size_t added_count);
void class_add_member(Class *klass, Member *member);

/* The member after `previous`, or the first if that is nullptr, that has `name` and `signature_hash`. */
Member *member_table_find_by_signature(const MemberTable *table, const Symbol *name, uint32_t signature_hash,
                                       const Member *previous);

/* Both include the members. */
void member_table_free(MemberTable *table, Memory *memory);
size_t member_table_get_size(const MemberTable *table);

#endif
