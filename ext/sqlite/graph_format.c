#include "sqlite/graph_format.h"

#include <math.h>

#include "base/random.h"

#define WORD sizeof(uint64_t)
#define LANES 8

static bool read_varint(knn_record *record, uint64_t *value) {
  *value = 0;
  for (int shift = 0; shift < 64 && record->next < record->end; shift += 7) {
    uint8_t byte = *record->next++;
    *value |= (uint64_t)(byte & 127) << shift;
    if (byte < 128) return true;
  }
  return false;
}

static bool read_word(knn_record *record, void *word) {
  if ((size_t)(record->end - record->next) < WORD) return false;
  memcpy(word, record->next, WORD);
  record->next += WORD;
  return true;
}

static bool read_key(knn_record *record) {
  knn_value *key = &record->key;
  uint64_t number;
  if (!record->typed) {
    if (!read_varint(record, &number)) return false;
    record->previous += (number >> 1) ^ -(number & 1);
    *key = knn_integer_value((int64_t)record->previous);
    return true;
  }
  if (record->next == record->end) return false;
  *key = (knn_value){.type = *record->next++};
  if (key->type == SQLITE_INTEGER) return read_word(record, &key->integer);
  if (key->type == SQLITE_FLOAT) return read_word(record, &key->real) && !isnan(key->real);
  if (!knn_value_has_bytes(key) || !read_varint(record, &number) ||
      number > (uint64_t)(record->end - record->next))
    return false;
  key->size = (size_t)number;
  key->bytes = (const char *)record->next;
  record->next += number;
  return true;
}

bool knn_record_decode(knn_record *record) {
  if (!read_key(record)) return false;
  if (record->kind == KNN_RECORD_REVERSE) return true;
  return read_word(record, &record->word) &&
         (record->kind != KNN_RECORD_LIST || isfinite(record->distance));
}

static uint8_t *write_varint(uint8_t *out, uint64_t value) {
  for (; value >= 128; value >>= 7) *out++ = (uint8_t)(value | 128);
  *out++ = (uint8_t)value;
  return out;
}

static uint8_t *write_bytes(uint8_t *out, const void *bytes, size_t size) {
  memcpy(out, bytes, size);
  return out + size;
}

uint8_t *knn_record_encode(knn_record *record, const knn_value *key, uint64_t word, uint8_t *out) {
  if (record->typed) {
    *out++ = (uint8_t)key->type;
    out = knn_value_has_bytes(key)
              ? write_bytes(write_varint(out, key->size), key->bytes, key->size)
              : write_bytes(out, &key->integer, WORD);
  } else {
    uint64_t step = (uint64_t)key->integer - record->previous;
    record->previous += step;
    out = write_varint(out, (step << 1) ^ -(step >> 63));
  }
  return record->kind == KNN_RECORD_REVERSE ? out : write_bytes(out, &word, WORD);
}

static uint64_t word_at(const uint8_t *bytes, size_t size) {
  uint64_t word = 0;
  memcpy(&word, bytes, size);
  return word;
}

/* Not knn_hash(), which is free to change and has one lane: this one reads every vector. */
static uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size) {
  const uint8_t *next = bytes;
  uint64_t hash = knn_mix(knn_mix(seed) + size);
  if (size >= LANES * WORD) {
    uint64_t lanes[LANES];
    for (size_t i = 0; i < LANES; i++) lanes[i] = hash + i;
    for (; size >= LANES * WORD; next += LANES * WORD, size -= LANES * WORD)
      for (size_t i = 0; i < LANES; i++)
        lanes[i] = knn_mix(lanes[i] ^ word_at(next + i * WORD, WORD));
    for (size_t i = 0; i < LANES; i++) hash = knn_mix(hash ^ lanes[i]);
  }
  for (; size >= WORD; next += WORD, size -= WORD) hash = knn_mix(hash ^ word_at(next, WORD));
  return size ? knn_mix(hash ^ word_at(next, size)) : hash;
}

uint64_t knn_graph_hash_value(uint64_t seed, const knn_value *value) {
  seed = knn_mix(seed) + (uint64_t)value->type;
  return knn_value_has_bytes(value) ? hash_bytes(seed, value->bytes, value->size)
                                    : hash_bytes(seed, &value->integer, WORD);
}

uint32_t knn_record_checksum(const knn_record *record, const knn_value *owner, const void *entries,
                             size_t size) {
  uint64_t seed = knn_graph_hash_value(2 * (uint64_t)record->kind + record->typed, owner);
  return (uint32_t)hash_bytes(seed, entries, size);
}

uint64_t knn_graph_fingerprint(const knn_value *key, const knn_value *group, knn_shape shape,
                               const void *vector) {
  const char *type = knn_type_names[shape.type];
  uint64_t seed = knn_graph_hash_value(hash_bytes(0, type, strlen(type)), key);
  if (group) seed = knn_graph_hash_value(seed, group);
  return hash_bytes(seed, vector, knn_shape_bytes(shape));
}
