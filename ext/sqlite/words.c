#include "sqlite/words.h"

#include <string.h>

#include "sqlite/api.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const char *knn_skip_space(const char *text) {
  for (;; text += strlen(BYTE_ORDER_MARK)) {
    text += strspn(text, " \t\n\f\r");
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) != 0) return text;
  }
}

const char *knn_skip_comments(const char *text) {
  for (;;) {
    text = knn_skip_space(text);
    const char *closer = !strncmp(text, "--", 2) ? "\n" : !strncmp(text, "/*", 2) ? "*/" : NULL;
    if (!closer) return text;
    const char *end = strstr(text + 2, closer);
    text = end ? end + strlen(closer) : text + strlen(text);
  }
}

static bool is_word_character(unsigned char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '$' || c >= 0x80;
}

size_t knn_word_length(const char *text) {
  size_t length = 0;
  while (is_word_character((unsigned char)text[length])) length++;
  return length;
}

size_t knn_quoted_length(const char *text) {
  if (!*text || !strchr("\"'`[", *text)) return 0;
  int closer = *text == '[' ? ']' : *text;
  const char *end = strchr(text + 1, closer);
  while (end && closer != ']' && end[1] == closer) end = strchr(end + 2, closer);
  return end ? (size_t)(end + 1 - text) : 0;
}

void knn_unquote(const char *text, size_t length, char *name) {
  size_t quote = length && knn_quoted_length(text) == length;
  for (size_t i = quote; i < length - quote; i++) {
    *name++ = text[i];
    if (quote && text[i] == text[length - 1]) i++;
  }
  *name = 0;
}

bool knn_word_is(const char *text, size_t length, const char *word) {
  return strlen(word) == length && !sqlite3_strnicmp(text, word, (int)length);
}

int knn_word_find(const char *text, size_t length, const char *const *words, int count) {
  for (int i = 0; i < count; i++)
    if (knn_word_is(text, length, words[i])) return i;
  return -1;
}

void knn_word_list_add(knn_word_list *list, const char *word) {
  size_t used = strlen(list->text);
  size_t room = sizeof list->text - used;
  const char *comma = used ? ", " : "";
  if (strlen(word) + sizeof ", , ..." <= room)
    sqlite3_snprintf((int)room, list->text + used, "%s%s", comma, word);
  else if (!strstr(list->text, "..."))
    sqlite3_snprintf((int)room, list->text + used, "%s...", comma);
}

knn_word_list knn_word_list_of(const char *const *words, int count, unsigned chosen) {
  knn_word_list list = {""};
  for (int i = 0; i < count; i++)
    if (chosen >> i & 1) knn_word_list_add(&list, words[i]);
  return list;
}
