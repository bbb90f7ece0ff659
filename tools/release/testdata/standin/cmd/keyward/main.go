// This stands in for Keyward. It imports nothing, so it is quick to build for any platform.
package main

func main() { println("stand-in") }
