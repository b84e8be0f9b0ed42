//! usage: host LIBRARY DATABASE QUERY...; prints each query's value, from two threads in turn.
use rusqlite::{Connection, Result};

fn print_values() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let db = Connection::open(&arguments[2])?;
    unsafe {
        db.load_extension_enable()?;
        db.load_extension(&arguments[1], None)?;
    }
    for query in &arguments[3..] {
        let as_text = format!("SELECT CAST(({query}) AS TEXT)");
        let value: String = db.query_row(&as_text, [], |row| row.get(0))?;
        println!("{value}");
    }
    Ok(())
}

fn main() -> Result<()> {
    for _ in 0..2 {
        std::thread::spawn(print_values).join().unwrap()?;
    }
    Ok(())
}
