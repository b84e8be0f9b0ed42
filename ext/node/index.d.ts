export type ElementType = 'f32' | 'f64' | 'f16' | 'bf16' | 'i8' | 'u8' | 'bit';

/** A database of better-sqlite3, or of node:sqlite opened with `allowExtension: true`. */
export interface Database {
  loadExtension(path: string): unknown;
}

/** Adds knnjoin's tables and functions to a database. */
export function load(database: Database): void;

/** The file of the loadable extension. */
export function path(): string;

/**
 * The BLOB of a vector, converted to `type` (default f32). Floats are rounded as by knn_vector().
 * A value that the type cannot hold is a RangeError.
 */
export function vector(values: ArrayLike<number>, type?: ElementType): Uint8Array;
