/* The little SQL that we read ourselves (names, and the start of a query), and lists of words for
 * messages. */
#ifndef KNN_SQLITE_WORDS_H
#define KNN_SQLITE_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* Skips white space and byte order marks. */
const char *knn_skip_space(const char *text);

/* Skips SQL comments too. */
const char *knn_skip_comments(const char *text);

/* The length of the bare word at `text`, or 0. */
size_t knn_word_length(const char *text);

/* The length of the quoted name at `text`, with its quotes; 0 if none starts or it never ends. */
size_t knn_quoted_length(const char *text);

/* Copies `length` bytes of a name, less any quotes, and a zero. `name` has room for length + 1. */
void knn_unquote(const char *text, size_t length, char *name);

/* Whether `length` bytes of `text` are `word`, in any letter case. */
bool knn_word_is(const char *text, size_t length, const char *word);

/* Which of `count` words they are, or -1. */
int knn_word_find(const char *text, size_t length, const char *const *words, int count);

/* Words with commas between them, cut short if they are many. Starts all zero. */
typedef struct knn_word_list {
  char text[256];
} knn_word_list;

void knn_word_list_add(knn_word_list *list, const char *word);

/* The words whose bits are set in `chosen`. */
knn_word_list knn_word_list_of(const char *const *words, int count, unsigned chosen);

#endif
