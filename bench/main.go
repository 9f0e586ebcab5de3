//go:build linux

// Command bench measures the program's speed and memory, beside ccusage on the
// same files in the same run. docs/performance.md describes the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

type bench struct {
	program, ccusage string
	// data keeps the generated homes from run to run; scratch is this run's.
	data, scratch string
	rounds        int
}

type section struct {
	name string
	run  func() error
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	var b bench
	flag.StringVar(&b.program, "program", "bin/codex-exporter", "the program to measure")
	flag.StringVar(&b.ccusage, "ccusage", "", "ccusage's native binary")
	flag.StringVar(&b.data, "data", ".bench", "where to keep the generated homes, 18 GiB in all")
	flag.IntVar(&b.rounds, "rounds", 9, "runs of each timed command")
	generate := flag.String("generate", "", "only write the named home")
	flag.Parse()
	for _, path := range []*string{&b.program, &b.ccusage, &b.data} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	if *generate != "" {
		return b.generate(*generate)
	}

	sections := []section{{"scan", b.scan}, {"claude", b.claude}, {"scale", b.scale}, {"extremes", b.extremes}, {"scrape", b.scrape}, {"idle", b.idle}}
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(sections, func(s section) bool { return s.name == name }) {
			return fmt.Errorf("no section is called %q; use scan, claude, scale, extremes, scrape or idle", name)
		}
	}
	if err := os.MkdirAll(b.data, 0o700); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp(b.data, "scratch-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	fmt.Printf("%d cores, %s\n\n| Measure | Result | Target |\n|---|---|---|\n", runtime.NumCPU(), runtime.Version())
	for _, s := range sections {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) {
			if err := s.run(); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return nil
}

// row prints one figure. A missed target is marked, but is no failure: timings depend on the machine.
func row(measure, result, target string, met bool) {
	if !met {
		target += " (MISSED)"
	}
	fmt.Printf("| %s | %s | %s |\n", measure, result, target)
}
