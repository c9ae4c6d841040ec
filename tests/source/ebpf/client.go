// client PORT: sends 100 GETs through crypto/tls, one at a time.
package main

import (
	"crypto/tls"
	"fmt"
	"log"
	"os"
)

func main() {
	connection, err := tls.Dial("tcp", "127.0.0.1:"+os.Args[1], &tls.Config{InsecureSkipVerify: true})
	if err != nil {
		log.Fatal(err)
	}
	for index := 0; index < 100; index++ {
		fmt.Fprintf(connection, "*2\r\n$3\r\nGET\r\n$8\r\nuser:%03d\r\n", index)
		if _, err := connection.Read(make([]byte, 64)); err != nil {
			log.Fatal(err)
		}
	}
}
