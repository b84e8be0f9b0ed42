#include "sqlite/lookup.h"

/* Above its arguments, an idxNum holds a collation and then the column plus one. */
#define COLLATION_SHIFT KNN_MAX_ARGUMENTS
#define COLUMN_SHIFT (COLLATION_SHIFT + 2)

#define LOOKUP_ROWS 10

bool knn_lookup_plan(sqlite3_index_info *plan, int column) {
  for (int i = 0; i < plan->nConstraint; i++) {
    const struct sqlite3_index_constraint *term = &plan->aConstraint[i];
    if (!term->usable || term->iColumn != column || term->op != SQLITE_INDEX_CONSTRAINT_EQ)
      continue;
    knn_collation collation = knn_collation_named(sqlite3_vtab_collation(plan, i));
    if (collation == KNN_OTHER_COLLATION) continue;
    plan->aConstraintUsage[i].argvIndex = knn_plan_arguments(plan->idxNum) + 1;
    plan->idxNum |= (int)collation << COLLATION_SHIFT | (column + 1) << COLUMN_SHIFT;
    plan->estimatedRows = LOOKUP_ROWS;
    /* Better than a scan in an inner loop, but no reason to become one: a scan streams. */
    plan->estimatedCost /= 2;
    return true;
  }
  return false;
}

int knn_lookup_column(int plan) {
  return (plan >> COLUMN_SHIFT) - 1;
}

knn_collation knn_lookup_collation(int plan) {
  return (knn_collation)((plan & ((1 << COLUMN_SHIFT) - 1)) >> COLLATION_SHIFT);
}
