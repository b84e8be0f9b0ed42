// usage: main.mts DATABASE QUERY...; prints each query's value, with each driver in turn.
import { DatabaseSync } from 'node:sqlite';
import Database from 'better-sqlite3';
import { load } from 'sqlite-knnjoin';

const [file, ...queries] = process.argv.slice(2);
for (const db of [new Database(file), new DatabaseSync(file, { allowExtension: true })]) {
  load(db);
  for (const query of queries) console.log(Object.values(db.prepare(query).get()!)[0]);
  db.close();
}
