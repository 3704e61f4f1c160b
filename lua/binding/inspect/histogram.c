#include "binding/inspect/histogram.h"

#include "base/ascii.h"
#include "binding/inspect/scope.h"
#include "binding/support/events.h"

#include <stdlib.h>

typedef struct RowName {
  uint32_t offset, length; /* of the first item's name, in Histogram.characters */
  bool varies;             /* another item's name had different digits */
} RowName;

typedef struct Row {
  RowName names[HISTOGRAM_NAMES];
  const char *note;
  uint32_t id, parent;
  uint64_t subtree_total, counts[HISTOGRAM_COUNTS];
} Row;

struct Histogram {
  InspectionScope *scope;
  VECTOR(Row) rows;
  HashMap row_indices; /* an index map, by a 64-bit hash of a row's names, note and parent */
  VECTOR(char) characters;
  VECTOR(char) masked_name;
  size_t limit;
  bool masks_digits, exceeded_limit;
};

/* Returns `name` with each run of digits replaced by '*'. The result is valid until the next call. */
static StringView mask_digits(Histogram *histogram, StringView name) {
  SCOPE_RESERVE(histogram->scope, histogram->masked_name, name.length + 1);
  char *masked = histogram->masked_name.items;
  size_t length = 0;
  for (size_t i = 0; i < name.length; i++) {
    if (!is_digit(name.bytes[i]))
      masked[length++] = name.bytes[i];
    else if (i == 0 || !is_digit(name.bytes[i - 1]))
      masked[length++] = '*';
  }
  return (StringView){masked, length};
}

static StringView get_name_text(const Histogram *histogram, RowName name) {
  return (StringView){histogram->characters.items + name.offset, name.length};
}

static Row *add_row(Histogram *histogram, uint64_t key, const HistogramItem *item) {
  size_t index = histogram->rows.count;
  ASSERT(item->parent <= index);
  SCOPE_APPEND(histogram->scope, histogram->rows,
               (Row){.note = item->note, .id = (uint32_t)index + 1, .parent = item->parent});
  index_map_set(histogram->scope, &histogram->row_indices, key, index);
  Row *row = &histogram->rows.items[index];
  for (int i = 0; i < HISTOGRAM_NAMES; i++) {
    StringView name = item->names[i];
    size_t offset = histogram->characters.count;
    row->names[i] = (RowName){.offset = (uint32_t)offset, .length = (uint32_t)name.length};
    SCOPE_EXTEND(histogram->scope, histogram->characters, offset + name.length + 1);
    if (name.length) memcpy(histogram->characters.items + offset, name.bytes, name.length);
  }
  return row;
}

uint32_t histogram_add(Histogram *histogram, const HistogramItem *item) {
  uint64_t key = hash_mix((uintptr_t)item->note, item->parent);
  for (int i = 0; i < HISTOGRAM_NAMES; i++)
    key = hash_mix(key,
                   string_view_hash(histogram->masks_digits ? mask_digits(histogram, item->names[i]) : item->names[i]));
  if (!key) key = 1; /* 0 marks an empty entry */
  uint32_t index = index_map_find(&histogram->row_indices, key);
  if (index == NO_INDEX && !histogram->masks_digits && histogram->rows.count >= histogram->limit) {
    histogram->exceeded_limit = true;
    return 0;
  }
  Row *row = index == NO_INDEX ? add_row(histogram, key, item) : &histogram->rows.items[index];
  for (int i = 0; i < HISTOGRAM_NAMES; i++)
    row->names[i].varies =
        row->names[i].varies || !string_view_equals(item->names[i], get_name_text(histogram, row->names[i]));
  for (int i = 0; i < HISTOGRAM_COUNTS; i++) row->counts[i] += item->counts[i];
  return row->id;
}

static int compare_totals_descending(const void *left, const void *right) {
  const Row *a = left, *b = right;
  if (a->subtree_total != b->subtree_total) return a->subtree_total > b->subtree_total ? -1 : 1;
  return a->id < b->id ? -1 : a->id > b->id;
}

/* Sorts by the total of each row's subtree, so that a row is never kept without its parent. */
static void sort_rows(Row *rows, size_t count) {
  for (size_t i = count; i-- > 0;) {
    rows[i].subtree_total += rows[i].counts[0];
    if (rows[i].parent) rows[rows[i].parent - 1].subtree_total += rows[i].subtree_total;
  }
  if (count) qsort(rows, count, sizeof *rows, compare_totals_descending);
}

/* If `is_remainder` is set, `row` is the sum of the rows above the limit, and its names are ignored. */
static void push_row(Histogram *histogram, lua_State *L, const HistogramType *type, const Row *row, bool is_remainder) {
  lua_newtable(L);
  for (int i = 0; i < HISTOGRAM_COUNTS && type->counts[i]; i++) set_count_field(L, type->counts[i], row->counts[i]);
  if (is_remainder) {
    set_string_field(L, type->names[0], "(others)");
    return;
  }
  for (int i = 0; i < HISTOGRAM_NAMES && type->names[i]; i++) {
    StringView name = get_name_text(histogram, row->names[i]);
    set_text_field(L, type->names[i], row->names[i].varies ? mask_digits(histogram, name) : name);
  }
  if (type->note) set_string_field(L, type->note, row->note);
  if (!type->is_tree) return;
  set_count_field(L, "id", row->id);
  set_count_field(L, "parent_id", row->parent);
}

void histogram_push(InspectionScope *scope, const HistogramType *type, Runtime *runtime, void *context, size_t limit) {
  if (!limit) limit = 1;
  Histogram histogram = {.scope = scope, .row_indices = EMPTY_HASH_MAP, .limit = limit};
  type->fill(&histogram, runtime, context);
  if (histogram.exceeded_limit) {
    histogram.masks_digits = true;
    histogram.rows.count = 0;
    histogram.row_indices = EMPTY_HASH_MAP;
    type->fill(&histogram, runtime, context);
  }

  size_t count = histogram.rows.count, kept_count = count < limit ? count : limit;
  Row *rows = histogram.rows.items;
  sort_rows(rows, count);
  for (size_t i = kept_count; i < count; i++)
    for (int j = 0; j < HISTOGRAM_COUNTS; j++) rows[kept_count - 1].counts[j] += rows[i].counts[j];
  lua_createtable(scope->L, (int)kept_count, 0);
  for (size_t i = 0; i < kept_count; i++) {
    push_row(&histogram, scope->L, type, &rows[i], kept_count < count && i == kept_count - 1);
    lua_rawseti(scope->L, -2, (lua_Integer)i + 1);
  }
}
