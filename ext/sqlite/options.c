#include "sqlite/options.h"

#include <math.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/system.h"
#include "kernel/kernel.h"
#include "sqlite/value.h"
#include "sqlite/words.h"

#define ALL (~0U)
#define LISTS (KNN_FOR_JOIN | KNN_FOR_SEARCH | KNN_FOR_GRAPH)
#define PAIRS (LISTS | KNN_FOR_CLUSTERS)
#define SOURCES (PAIRS | KNN_FOR_PARTITIONS)
#define PROJECTIONS (1U << KNN_EQUAL_WIDTH | 1U << KNN_DST)
#define INEXACT (PROJECTIONS | 1U << KNN_APPROX)

typedef struct option_rule option_rule;

/* Stores `text` in `field`, or returns false: with no error if it is merely not valid. */
typedef bool value_reader(knn_job *job, const option_rule *rule, const char *text, void *field);

struct option_rule {
  const char *name;
  size_t offset;
  unsigned callers, strategies;
  value_reader *read;
  const char *valid; /* for messages; NULL where `words` say it */
  double low, high;
  const char *const *words;
  int word_count;
};

static bool read_word(knn_job *job, const option_rule *rule, const char *text, void *field) {
  (void)job;
  int found = knn_word_find(text, strlen(text), rule->words, rule->word_count);
  memcpy(field, &found, sizeof found);
  return found >= 0;
}

static bool read_flag(knn_job *job, const option_rule *rule, const char *text, void *field) {
  (void)job, (void)rule;
  static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
  int found = knn_word_find(text, strlen(text), words, sizeof words / sizeof *words);
  *(unsigned *)field = (unsigned)found % 2;
  return found >= 0;
}

static double real_of(const knn_value *value) {
  if (value->type == SQLITE_INTEGER) return (double)value->integer;
  return value->type == SQLITE_FLOAT ? value->real : NAN;
}

/* SQLite reads the number, so that it equals the same digits in a WHERE clause in any locale. */
static bool read_real(knn_job *job, const option_rule *rule, const char *text, void *field) {
  knn_value value = knn_text_value(text, strlen(text));
  if (!knn_value_to_number(job, &value)) return false;
  double real = *(double *)field = real_of(&value);
  return real >= rule->low && real <= rule->high;
}

static bool read_whole(knn_job *job, const option_rule *rule, const char *text, void *field) {
  (void)job;
  uint64_t whole = 0;
  for (const char *digit = text; *digit; digit++)
    if (*digit < '0' || *digit > '9' || __builtin_mul_overflow(whole, 10, &whole) ||
        __builtin_add_overflow(whole, *digit - '0', &whole))
      return false;
  *(uint64_t *)field = whole;
  return *text && (double)whole >= rule->low && (double)whole <= rule->high;
}

static bool read_k(knn_job *job, const option_rule *rule, const char *text, void *field) {
  *(uint64_t *)field = KNN_ALL;
  return !sqlite3_stricmp(text, "all") || read_whole(job, rule, text, field);
}

static bool read_size(knn_job *job, const option_rule *rule, const char *text, void *field) {
  static const char *const units[] = {"KB", "MB", "GB",  "TB",  "K",   "M",
                                      "G",  "T",  "KiB", "MiB", "GiB", "TiB"};
  knn_value number = knn_text_value(text, strspn(text, "0123456789."));
  const char *unit = knn_skip_space(text + number.size);
  int found = knn_word_find(unit, strlen(unit), units, sizeof units / sizeof *units);
  if (found < 0 || !knn_value_to_number(job, &number)) return false;
  double bytes = ldexp(real_of(&number), 10 * (found % 4 + 1));
  if (!(bytes >= rule->low)) return false;
  *(uint64_t *)field = (uint64_t)fmin(bytes, rule->high);
  return true;
}

static bool read_name(knn_job *job, const option_rule *rule, const char *text, void *field) {
  (void)job;
  sqlite3_snprintf((int)rule->high + 1, field, "%s", text);
  return *text;
}

static const char *const point_words[] = {"id", "vector"};
static const char *const group_words[] = {"same", "other"};

#define MAX_VALUE_LENGTH (sizeof((knn_settings *)0)->group_by - 1)
#define AT(field) offsetof(knn_settings, field)
#define WORDS(list) read_word, .words = (list), .word_count = sizeof(list) / sizeof *(list)
#define FLAG read_flag, .valid = "0 or 1"
#define COUNT read_whole, .valid = "a whole number from 1 to 2147483647", 1, KNN_MAX_ROWS
#define DISTANCE read_real, .valid = "a number", -INFINITY, INFINITY

/* In the order of knn_option. */
static const option_rule rules[KNN_OPTION_COUNT] = {
    {"k", AT(engine.k), KNN_FOR_GRAPH, ALL, read_k, .valid = "a whole number or all", 0, INFINITY},
    {"strategy", AT(engine.strategy), KNN_FOR_GRAPH, ALL, WORDS(knn_strategy_names)},
    {"metric", AT(engine.metric), SOURCES | KNN_FOR_DISTANCE, ALL, WORDS(knn_metric_names)},
    {"type", AT(type), ALL, ALL, WORDS(knn_type_names)},
    {"dimensions", AT(dimensions), ALL, ALL, read_whole, .valid = "a whole number from 1 to 65536",
     1, KNN_MAX_DIMENSIONS},
    {"self", AT(self), LISTS, ALL, FLAG},
    {"point", AT(point), KNN_FOR_SEARCH, ALL, WORDS(point_words)},
    {"radius", AT(engine.radius), LISTS, ALL, DISTANCE},
    {"min_distance", AT(engine.min_distance), PAIRS, ALL, DISTANCE},
    {"group_by", AT(group_by), SOURCES, ALL, read_name, .valid = "a column's name", 1,
     MAX_VALUE_LENGTH},
    {"group", AT(other_group), PAIRS, ALL, WORDS(group_words)},
    {"recall", AT(engine.recall), LISTS, INEXACT, read_real,
     .valid = "a number above 0 and at most 1", 0x1p-1022, 1},
    {"seed", AT(engine.seed), SOURCES, ALL, read_whole, .valid = "a whole number from 0", 0,
     INFINITY},
    {"partitions", AT(engine.partitions), SOURCES, PROJECTIONS, COUNT},
    {"leaf", AT(engine.leaf), SOURCES, 1U << KNN_DST, COUNT},
    {"window", AT(engine.window), LISTS, PROJECTIONS, COUNT},
    {"theta", AT(engine.theta), PAIRS, ALL, read_real, .valid = "a number above 0", 0x1p-1022,
     0x1p1023},
    {"intervals", AT(engine.intervals), PAIRS, ALL, COUNT},
    {"threads", AT(threads), SOURCES, ALL, read_whole, .valid = "a whole number from 1 to 1024", 1,
     KNN_MAX_THREADS},
    {"memory", AT(memory), SOURCES, ALL, read_size, .valid = "a size such as 512MB or 4GB", 1024,
     0x1p60},
    {"kernel", AT(engine.kernel), SOURCES | KNN_FOR_DISTANCE, ALL, WORDS(knn_kernel_names)},
    {"progress", AT(progress), PAIRS, ALL, FLAG},
};

static knn_literal quoted(const char *text, size_t length) {
  knn_value value = knn_text_value(text, length);
  return knn_value_literal(&value);
}

static bool refuse_value(knn_job *job, const option_rule *rule, const char *name,
                         knn_literal found) {
  if (rule->valid) return knn_refuse(job, "%s must be %s, not %s", name, rule->valid, found.text);
  return knn_refuse(job, "%s must be one of %s, not %s", name,
                    knn_word_list_of(rule->words, rule->word_count, ALL).text, found.text);
}

/* `name` is where the user wrote it. */
static bool set_option(knn_job *job, knn_settings *settings, knn_option option, const char *name,
                       const char *text, size_t length) {
  const option_rule *rule = &rules[option];
  if (knn_given(settings, option)) return knn_refuse(job, "option %s is given twice", name);
  settings->given |= 1U << option;
  char value[MAX_VALUE_LENGTH + 1];
  if (length <= MAX_VALUE_LENGTH) {
    knn_unquote(text, length, value);
    if (rule->read(job, rule, value, (char *)settings + rule->offset)) return true;
  }
  return refuse_value(job, rule, name, quoted(text, length));
}

static bool refuse_name(knn_job *job, knn_caller caller, const char *problem, knn_literal name) {
  knn_word_list valid = {""};
  for (const option_rule *rule = rules; rule < rules + KNN_OPTION_COUNT; rule++)
    if (rule->callers & caller) knn_word_list_add(&valid, rule->name);
  return knn_refuse(job, "option %s %s; the options are %s", name.text, problem, valid.text);
}

#define SEPARATORS ", \t\n\f\r"

static size_t value_length(knn_option option, const char *text) {
  size_t length = knn_quoted_length(text);
  if (length) return length;
  length = strcspn(text, SEPARATORS);
  if (option != KNN_OPTION_MEMORY) return length;
  /* A size may have a space before its unit. */
  const char *unit = knn_skip_space(text + length);
  const char *end = unit + knn_word_length(unit);
  return end > unit && *knn_skip_space(end) != '=' ? (size_t)(end - text) : length;
}

bool knn_settings_parse(knn_job *job, knn_settings *settings, knn_caller caller, const char *text) {
  for (text = knn_skip_space(text); *(text += strspn(text, SEPARATORS));) {
    size_t length = strcspn(text, SEPARATORS "=");
    knn_option option = 0;
    while (option < KNN_OPTION_COUNT && !knn_word_is(text, length, rules[option].name)) option++;
    if (option == KNN_OPTION_COUNT)
      return refuse_name(job, caller, "is unknown", quoted(text, length));
    const char *name = rules[option].name;
    if (option == KNN_OPTION_STRATEGY && caller == KNN_FOR_JOIN)
      return knn_refuse(job, "the strategy is not an option but the fourth argument, as in "
                             "knn_join(R, S, k, 'approx', options)");
    if (!(rules[option].callers & caller))
      return refuse_name(job, caller, "does not apply here", quoted(text, length));
    text = knn_skip_space(text + length);
    if (*text != '=') return knn_refuse(job, "option %s needs a value, as in %s=...", name, name);
    text = knn_skip_space(text + 1);
    length = value_length(option, text);
    if (!set_option(job, settings, option, name, text, length)) return false;
    text += length;
  }
  return true;
}

static bool check_strategy(knn_job *job, const knn_settings *settings) {
  const knn_options *engine = &settings->engine;
  const char *strategy = knn_strategy_names[engine->strategy];
  for (knn_option option = 0; option < KNN_OPTION_COUNT; option++) {
    unsigned strategies = rules[option].strategies;
    if (knn_given(settings, option) && !(strategies >> engine->strategy & 1))
      return knn_refuse(job, "option %s does not apply to strategy %s, only to %s",
                        rules[option].name, strategy,
                        knn_word_list_of(knn_strategy_names, KNN_STRATEGY_COUNT, strategies).text);
  }
  if (PROJECTIONS >> engine->strategy & 1 && engine->metric != KNN_L2 &&
      engine->metric != KNN_COSINE)
    return knn_refuse(job, "strategy %s takes metric l2 or cosine, not %s", strategy,
                      knn_metric_names[engine->metric]);
  if (knn_given(settings, KNN_OPTION_WINDOW) && knn_given(settings, KNN_OPTION_RECALL))
    return knn_refuse(job, "option recall does not apply under a fixed window; give one of them");
  return true;
}

static bool check_metric(knn_job *job, knn_settings *settings, knn_caller caller) {
  const knn_options *engine = &settings->engine;
  bool hamming = engine->metric == KNN_HAMMING;
  if (!knn_given(settings, KNN_OPTION_TYPE) && hamming) settings->type = KNN_BIT;
  if (hamming && settings->type != KNN_BIT)
    return knn_refuse(job, "metric hamming takes type bit, not %s", knn_type_names[settings->type]);
  if (!hamming && settings->type == KNN_BIT && caller != KNN_FOR_READ)
    return knn_refuse(job, "type bit needs metric=hamming");
  if (engine->metric != KNN_NPSIM && (knn_given(settings, KNN_OPTION_THETA) || engine->intervals))
    return knn_refuse(job, "option %s applies only to metric npsim",
                      engine->intervals ? "intervals" : "theta");
  if (engine->radius < 0 && engine->metric != KNN_DOT)
    return knn_refuse(job, "radius must not be negative under metric %s",
                      knn_metric_names[engine->metric]);
  if (engine->min_distance > engine->radius)
    return knn_refuse(job, "min_distance must not be above radius");
  return true;
}

static bool check_kernel(knn_job *job, knn_settings *settings) {
  static const char variable[] = "KNNJOIN_KERNEL";
  const char *wanted = knn_given(settings, KNN_OPTION_KERNEL) ? NULL : getenv(variable);
  if (wanted && *wanted &&
      !set_option(job, settings, KNN_OPTION_KERNEL, variable, wanted, strlen(wanted)))
    return false;
  knn_kernel_id kernel = settings->engine.kernel;
  if (kernel == KNN_KERNEL_BEST || knn_kernel_runs(kernel)) return true;
  unsigned running = 0;
  for (knn_kernel_id id = 0; id < KNN_KERNEL_COUNT; id++)
    if (knn_kernel_runs(id)) running |= 1U << id;
  return knn_refuse(job, "kernel %s does not run on this CPU, which runs %s",
                    knn_kernel_names[kernel],
                    knn_word_list_of(knn_kernel_names, KNN_KERNEL_COUNT, running).text);
}

bool knn_settings_finish(knn_job *job, knn_settings *settings, knn_caller caller) {
  if (knn_given(settings, KNN_OPTION_GROUP_BY))
    settings->engine.group_rule = settings->other_group ? KNN_GROUP_OTHER : KNN_GROUP_SAME;
  else if (knn_given(settings, KNN_OPTION_GROUP))
    return knn_refuse(job, "option group needs group_by");
  return check_strategy(job, settings) && check_metric(job, settings, caller) &&
         (!(rules[KNN_OPTION_KERNEL].callers & caller) || check_kernel(job, settings));
}

const char *knn_text_argument(knn_job *job, sqlite3_value *argument, const char *what) {
  knn_value value;
  if (!knn_value_read(job, argument, &value)) return NULL;
  if (value.type == SQLITE_TEXT && strlen(value.bytes) == value.size) return value.bytes;
  if (value.type == SQLITE_TEXT)
    knn_fail(&job->ctx, KNN_INVALID, "%s must not contain a NUL character", what);
  knn_fail(&job->ctx, KNN_INVALID, "%s must be text, not %s", what, knn_value_literal(&value).text);
  return NULL;
}

static bool is_absent(sqlite3_value *argument) {
  return !argument || sqlite3_value_type(argument) == SQLITE_NULL;
}

bool knn_settings_read(knn_job *job, knn_settings *settings, knn_caller caller,
                       sqlite3_value *options) {
  const char *text = is_absent(options) ? "" : knn_text_argument(job, options, "the options");
  return text && knn_settings_parse(job, settings, caller, text) &&
         knn_settings_finish(job, settings, caller);
}

bool knn_settings_set(knn_job *job, knn_settings *settings, knn_option option,
                      sqlite3_value *argument) {
  if (is_absent(argument)) return true;
  const char *text = knn_text_argument(job, argument, rules[option].name);
  if (!text) return false;
  text = knn_skip_space(text);
  size_t length = strcspn(text, SEPARATORS);
  if (*knn_skip_space(text + length)) length = strlen(text);
  return set_option(job, settings, option, rules[option].name, text, length);
}

bool knn_settings_set_k(knn_job *job, knn_settings *settings, sqlite3_value *k) {
  knn_value value;
  if (!knn_value_read(job, k, &value) || !knn_value_to_number(job, &value)) return false;
  settings->engine.k = KNN_ALL;
  if (value.type == SQLITE_NULL)
    return knn_given(settings, KNN_OPTION_RADIUS) ||
           knn_refuse(job, "k may be NULL only with the option radius");
  double real = real_of(&value);
  if (!(real >= 0) || real != floor(real))
    return knn_refuse(job, "k must be a whole number from 0, not %s",
                      knn_value_literal(&value).text);
  if (real <= KNN_MAX_ROWS) settings->engine.k = (uint64_t)real;
  return true;
}

bool knn_settings_set_radius(knn_job *job, knn_settings *settings, sqlite3_value *radius) {
  knn_value value;
  if (!knn_value_read(job, radius, &value) || !knn_value_to_number(job, &value)) return false;
  settings->engine.radius = real_of(&value);
  return !isnan(settings->engine.radius) ||
         refuse_value(job, &rules[KNN_OPTION_RADIUS], "radius", knn_value_literal(&value));
}

void knn_settings_apply(knn_job *job, const knn_settings *settings) {
  knn_connection *connection = job->connection;
  if (!connection->cpus) {
    connection->cpus = (int)fmin(knn_usable_cpus(), KNN_MAX_THREADS);
    connection->memory = knn_usable_memory() / 2;
  }
  job->ctx.threads = settings->threads ? (int)settings->threads : connection->cpus;
  job->ctx.memory = settings->memory ? settings->memory : connection->memory;
}
