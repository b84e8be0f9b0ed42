// usage: host LIBRARY DATABASE QUERY...; prints each query's value, from two threads in turn.
package main

import (
	"database/sql"
	"fmt"
	"log"
	"os"
	"runtime"

	"github.com/mattn/go-sqlite3"
)

func printValues(done chan<- bool) {
	runtime.LockOSThread() // the thread then ends with this function
	db, err := sql.Open("knnjoin", os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(1)
	for _, query := range os.Args[3:] {
		var value string
		if err := db.QueryRow(query).Scan(&value); err != nil {
			log.Fatal(err)
		}
		fmt.Println(value)
	}
	done <- db.Close() == nil
}

func main() {
	sql.Register("knnjoin", &sqlite3.SQLiteDriver{Extensions: os.Args[1:2]})
	done := make(chan bool)
	for range 2 {
		go printValues(done)
		if !<-done {
			log.Fatal("could not close the database")
		}
		runtime.GC()
	}
}
