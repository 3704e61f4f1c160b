/* Seeded property tests of the hash map and the vector against array models, and tests of NO_SAFEPOINT_SCOPE. */

/* The scope is implemented in its header, so this enables it here in every build variant. */
#undef ALBEDO_ASSERTIONS
#define ALBEDO_ASSERTIONS 1

#include "base/hash_map.h"
#include "base/no_safepoint.h"
#include "base/vector.h"
#include "check.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static constexpr size_t MODEL_CAPACITY = 300;
static constexpr unsigned STEP_COUNT = 2000;
static constexpr unsigned KEY_COUNT = 60; /* less than the typical entry count, so that keys repeat */
static constexpr size_t MEMORY_LIMIT = 2000;

static uint64_t seed, random_state;

static void print_seed() { fprintf(stderr, "  seed: %ju\n", (uintmax_t)seed); }

static size_t get_random_below(size_t bound) {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;
  return (random_state >> 33) % bound;
}

typedef struct Entry {
  uint64_t key, id, checksum; /* `id` is unique; the size is not a power of two */
} Entry;

typedef struct MapTest {
  HashMapType type;
  HashMap map;
  Memory *memory;
  Entry model[MODEL_CAPACITY];
  size_t model_count, failure_count;
} MapTest;

/* Maps every key to one of the last entries, so that clusters are long and wrap around. */
static uint32_t hash_with_collisions(uint64_t key) { return UINT32_MAX - key % 5; }

/* Returns the entry with the key and id of `expected`, or nullptr. */
static Entry *find_entry(const MapTest *test, Entry expected) {
  Entry *entry = hash_map_probe(&test->type, &test->map, expected.key);
  while (entry->key && entry->id != expected.id) entry = hash_map_probe_next(&test->type, &test->map, entry);
  return entry->key ? entry : nullptr;
}

static void check_key(const MapTest *test, uint64_t key) {
  size_t expected_count = 0, actual_count = 0;
  for (const Entry *expected = test->model; expected < test->model + test->model_count; expected++) {
    if (expected->key != key) continue;
    const Entry *entry = find_entry(test, *expected);
    CHECK(entry);
    CHECK_EQUAL(entry->checksum, expected->checksum);
    expected_count++;
  }
  for (const Entry *entry = hash_map_probe(&test->type, &test->map, key); entry->key;
       entry = hash_map_probe_next(&test->type, &test->map, entry))
    actual_count++;
  CHECK_EQUAL(actual_count, expected_count);
  CHECK_EQUAL(hash_map_find(&test->type, &test->map, key) != nullptr, expected_count > 0);
}

static void check_map(const MapTest *test) {
  size_t iterated_count = 0, capacity = hash_map_get_capacity(&test->map);
  HASH_MAP_FOR_EACH(Entry, entry, &test->map) iterated_count++;
  CHECK_EQUAL(iterated_count, test->model_count);
  CHECK_EQUAL(test->map.count, test->model_count);
  CHECK_LESS_EQUAL(2 * test->model_count, capacity);
  for (uint64_t key = 1; key <= KEY_COUNT; key++) check_key(test, key);
  if (!test->memory) return;
  CHECK_EQUAL(test->memory->bytes, capacity ? memory_get_block_size(test->map.entries) : 0);
  CHECK_LESS_EQUAL(test->memory->bytes, test->memory->limit);
}

static void check_failed_allocation(MapTest *test, HashMap previous) {
  CHECK(test->memory && test->memory->at_limit);
  CHECK_EQUAL(test->map.entries, previous.entries);
  CHECK_EQUAL(test->map.mask, previous.mask);
  test->failure_count++;
}

static void insert_random_entry(MapTest *test, uint64_t id) {
  if (test->model_count == MODEL_CAPACITY) return;
  HashMap previous = test->map;
  Entry expected = {1 + get_random_below(KEY_COUNT), id, ~id};
  Entry *entry = hash_map_insert(&test->type, &test->map, test->memory, expected.key);
  if (!entry) {
    check_failed_allocation(test, previous);
    return;
  }
  CHECK_EQUAL(entry->key, expected.key);
  CHECK_EQUAL(entry->id | entry->checksum, 0);
  *entry = test->model[test->model_count++] = expected;
}

static void remove_random_entry(MapTest *test) {
  if (!test->model_count) return;
  Entry *expected = &test->model[get_random_below(test->model_count)], *entry = find_entry(test, *expected);
  CHECK(entry);
  hash_map_remove(&test->type, &test->map, entry);
  *expected = test->model[--test->model_count];
}

static void resize_map(MapTest *test) {
  HashMap previous = test->map;
  size_t count = test->model_count + get_random_below(2) * get_random_below(100);
  if (!hash_map_resize(&test->type, &test->map, test->memory, count)) {
    check_failed_allocation(test, previous);
    return;
  }
  size_t capacity = hash_map_get_capacity(&test->map);
  CHECK(hash_map_can_hold(&test->map, count));
  CHECK(capacity == 4 || capacity < 4 * count);
}

static void test_hash_map(uint32_t (*hash_key)(uint64_t), Memory *memory) {
  MapTest test = {.type = {sizeof(Entry), hash_key}, .map = EMPTY_HASH_MAP, .memory = memory};
  for (unsigned step = 0; step < STEP_COUNT; step++) {
    if (step % 16 == 0) check_map(&test);
    size_t choice = get_random_below(100), insertion_percent = step / 250 % 2 ? 25 : 70; /* grows, then shrinks */
    if (choice < insertion_percent)
      insert_random_entry(&test, step);
    else if (choice < 97)
      remove_random_entry(&test);
    else
      resize_map(&test);
  }
  CHECK_EQUAL(test.failure_count > 0, memory && memory->limit == MEMORY_LIMIT);
  CHECK(!hash_map_resize(&test.type, &test.map, memory, SIZE_MAX));
  check_map(&test);
  hash_map_free(&test.map, memory);
  test.model_count = 0;
  check_map(&test);
}

static void test_vector(Memory *memory) {
  VECTOR(uint64_t) vector = {};
  uint64_t model[STEP_COUNT];
  size_t model_count = 0, failure_count = 0, growth_count = 0;
  for (unsigned step = 0; step < STEP_COUNT; step++) {
    auto previous = vector;
    size_t choice = get_random_below(100), requested_count = model_count + get_random_below(50);
    bool succeeded = true;
    if (choice < 75) {
      succeeded = VECTOR_APPEND(memory, vector, random_state);
      if (succeeded) model[model_count++] = random_state;
    } else if (choice < 80) {
      succeeded = VECTOR_RESERVE(memory, vector, requested_count);
      CHECK_EQUAL(vector.capacity >= requested_count, succeeded);
    } else if (model_count) {
      vector.count = --model_count;
    }
    CHECK(succeeded || (memory && memory->at_limit && memcmp(&vector, &previous, sizeof vector) == 0));
    failure_count += !succeeded;
    growth_count += vector.capacity != previous.capacity;
    CHECK_EQUAL(vector.count, model_count);
    CHECK_LESS_EQUAL(vector.count, vector.capacity);
    CHECK(!model_count || memcmp(vector.items, model, model_count * sizeof *model) == 0);
    CHECK(!memory || (memory->bytes == memory_get_block_size(vector.items) && memory->bytes <= memory->limit));
  }
  CHECK_EQUAL(failure_count > 0, memory && memory->limit == MEMORY_LIMIT);
  CHECK_LESS_EQUAL(growth_count, 10); /* 4 << 9 items exceed STEP_COUNT */

  /* The first overflows the capacity, and the second the size in bytes. */
  CHECK(!VECTOR_RESERVE(memory, vector, SIZE_MAX - 1));
  CHECK(!VECTOR_RESERVE(memory, vector, SIZE_MAX / sizeof *model + 1));
  VECTOR_FREE(memory, vector);
  CHECK(!vector.items && !vector.count && !vector.capacity);
  CHECK(!memory || memory->bytes == 0);
}

static void enter_and_leave_scope() { NO_SAFEPOINT_SCOPE(); }

static void reach_safepoint_inside_scope() {
  NO_SAFEPOINT_SCOPE();
  ASSERT_SAFEPOINT_ALLOWED();
}

static void reach_safepoint_after_inner_scope() {
  NO_SAFEPOINT_SCOPE();
  enter_and_leave_scope();
  ASSERT_SAFEPOINT_ALLOWED();
}

static void reach_safepoint_after_scope() {
  enter_and_leave_scope();
  ASSERT_SAFEPOINT_ALLOWED();
}

static void reach_safepoint_after_abandoning_scope() {
  NO_SAFEPOINT_SCOPE();
  abandon_no_safepoint_scopes();
  ASSERT_SAFEPOINT_ALLOWED();
}

/* Runs `function` in a forked child. Returns true if it fails the safepoint assertion, and false if it returns. */
static bool fails_safepoint_assertion(void (*function)()) {
  int pipe_ends[2], status;
  CHECK_EQUAL(pipe(pipe_ends), 0);
  pid_t child = fork();
  CHECK_GREATER_EQUAL(child, 0);
  if (child == 0) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){});
    dup2(pipe_ends[1], STDERR_FILENO);
    function();
    _exit(EXIT_SUCCESS);
  }
  close(pipe_ends[1]);
  CHECK_EQUAL(waitpid(child, &status, 0), child);
  char output[512] = {};
  CHECK_GREATER_EQUAL(read(pipe_ends[0], output, sizeof output - 1), 0);
  close(pipe_ends[0]);
  if (status == 0) return false;
  CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
  CHECK_CONTAINS(output, "assertion failed: no_safepoint_depth == 0");
  return true;
}

static void test_no_safepoint_scope() {
  CHECK(fails_safepoint_assertion(reach_safepoint_inside_scope));
  CHECK(fails_safepoint_assertion(reach_safepoint_after_inner_scope));
  CHECK(!fails_safepoint_assertion(reach_safepoint_after_scope));
  CHECK(!fails_safepoint_assertion(reach_safepoint_after_abandoning_scope));
}

int main() {
  test_no_safepoint_scope();
  check_failure_hook = print_seed;
  Memory *memories[] = {nullptr, &(Memory){.limit = SIZE_MAX}, &(Memory){.limit = MEMORY_LIMIT}};
  for (seed = 0; seed < 12; seed++) {
    random_state = seed;
    test_hash_map(seed % 2 ? hash_word : hash_with_collisions, memories[seed % 3]);
    test_vector(memories[seed % 3]);
  }
  return EXIT_SUCCESS;
}
