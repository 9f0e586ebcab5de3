//go:build linux

// Command bench measures the program's speed and memory, beside ccusage on the
// same files in the same run. docs/tested.md describes the method.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

type bench struct {
	program, ccusage string
	// userHome is a folder with real logs, in their usual places.
	userHome string
	// data keeps the generated homes from run to run; scratch is this run's.
	data, scratch string
	rounds        int
}

type section struct {
	name string
	run  func()
}

// failure ends the run. It travels as a panic, so that servers are stopped and the scratch folder is removed.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	defer func() {
		cause := recover()
		if err, ok := cause.(failure); ok {
			fmt.Fprintln(os.Stderr, "bench:", err)
			os.Exit(1)
		} else if cause != nil {
			panic(cause)
		}
	}()
	run()
}

func run() {
	var b bench
	flag.StringVar(&b.program, "program", "bin/codex-exporter", "the program to measure")
	flag.StringVar(&b.ccusage, "ccusage", "", "ccusage's native binary")
	flag.StringVar(&b.userHome, "home", "", "for the section real: a folder with .codex and .claude in it")
	flag.StringVar(&b.data, "data", ".bench", "where to keep the generated homes, about 19 GiB in all")
	flag.IntVar(&b.rounds, "rounds", 9, "runs of each timed command")
	generate := flag.String("generate", "", "only write the named home")
	requests := flag.Int("requests", 1_000_000, "the size of a ledger that -generate live-NAME has the program write")
	flag.Parse()
	for _, path := range []*string{&b.program, &b.ccusage, &b.data} {
		*path = must(filepath.Abs(*path))
	}
	if name, isLive := strings.CutPrefix(*generate, "live-"); isLive {
		b.liveLedger(name, *requests)
		return
	}
	if *generate != "" {
		b.generate(*generate)
		return
	}

	sections := []section{
		{"real", b.real}, {"usual", b.usual}, {"version", b.version}, {"scan", b.scan}, {"claude", b.claude}, {"scale", b.scale},
		{"extremes", b.extremes}, {"scrape", b.scrape}, {"long", b.long}, {"idle", b.idle}, {"million", b.million},
		{"questions", b.questions}, {"guard", b.guard}, {"export", b.export}, {"page", b.page},
	}
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	for _, name := range flag.Args() {
		if !slices.Contains(names, name) {
			check(fmt.Errorf("no section is called %q; use one of %s", name, strings.Join(names, ", ")))
		}
	}
	check(os.MkdirAll(b.data, 0o700))
	b.scratch = must(os.MkdirTemp(b.data, "scratch-"))
	defer func() { check(os.RemoveAll(b.scratch)) }()
	fmt.Printf("%d cores, %s\n\n| Measure | Result |\n|---|---|\n", runtime.NumCPU(), runtime.Version())
	for _, s := range sections {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) {
			s.run()
		}
	}
}

func row(measure, result string) { fmt.Printf("| %s | %s |\n", measure, result) }
