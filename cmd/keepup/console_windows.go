package main

import (
	"os"

	"golang.org/x/sys/windows"
)

// A Windows console prints escape codes as text until it is asked to obey them.
func init() {
	for _, file := range []*os.File{os.Stdout, os.Stderr} {
		console := windows.Handle(file.Fd())
		var mode uint32
		if windows.GetConsoleMode(console, &mode) != nil {
			continue // a pipe or a file
		}
		if windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) != nil {
			_ = os.Setenv("TERM", "dumb") // a legacy console; at worst it shows the codes
		}
	}
}
