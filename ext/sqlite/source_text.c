#include "sqlite/source_text.h"

#include <string.h>

#include "sqlite/words.h"

int knn_name_split(const char *text, char *room, const char *parts[KNN_MAX_NAME_PARTS]) {
  for (int count = 1; count <= KNN_MAX_NAME_PARTS; count++) {
    text = knn_skip_comments(text);
    size_t length = knn_quoted_length(text) + knn_word_length(text);
    if (!length) break;
    knn_unquote(text, length, room);
    parts[count - 1] = room;
    room += strlen(room) + 1;
    text = knn_skip_comments(text + length);
    if (!*text) return count;
    if (*text++ != '.') break;
  }
  return 0;
}

bool knn_starts_query(const char *text) {
  static const char *const keywords[] = {"SELECT", "WITH", "VALUES"};
  text = knn_skip_comments(text);
  return knn_word_find(text, knn_word_length(text), keywords, 3) >= 0;
}

bool knn_ends_query(const char *text) {
  while (*(text = knn_skip_comments(text)) == ';') text++;
  return !*text;
}
