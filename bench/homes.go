//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/codex-exporter/codex-exporter/internal/source/synth"
)

// home is a generated home, and what it holds.
type home struct {
	dir   string
	agent string
	truth synth.Truth
}

// home generates a home unless it is there. A child does it, since Linux charges
// this process's peak memory to the programs that it starts.
func (b *bench) home(name string) home {
	h := home{dir: filepath.Join(b.data, name), agent: "codex"}
	if strings.HasPrefix(name, "claude") {
		h.agent = "claude"
	}
	if _, err := os.Stat(h.dir + ".json"); err != nil {
		fmt.Fprintln(os.Stderr, "generating", h.dir)
		child := exec.Command("/proc/self/exe", "-data", b.data, "-program", b.program, "-generate", name)
		child.Stderr = os.Stderr
		check(child.Run())
	}
	check(json.Unmarshal(must(os.ReadFile(h.dir+".json")), &h.truth))
	return h
}

func (b *bench) generate(name string) {
	dir := filepath.Join(b.data, name)
	check(os.RemoveAll(dir))
	truth := must(b.write(name, dir))
	syscall.Sync() // Else the kernel would still be writing it during the measurements.
	check(os.WriteFile(dir+".json", must(json.Marshal(truth)), 0o600))
}

func (b *bench) write(name, dir string) (synth.Truth, error) {
	switch name {
	case "usual":
		return synth.Write(dir, synth.Options{Seed: 1, Bytes: 93 << 20, Days: 50})
	case "claude-usual":
		return synth.WriteClaude(dir, synth.Options{Seed: 1, Bytes: 33 << 20, Days: 20})
	case "1gib":
		return synth.Write(dir, synth.Options{Seed: 1, Bytes: 1 << 30})
	case replayed:
		return b.replay(b.home("1gib"), dir), nil
	case "10gib":
		return synth.Write(dir, synth.Options{Seed: 1, Bytes: 10 << 30})
	case "claude-1gib":
		return synth.WriteClaude(dir, synth.Options{Seed: 1, Bytes: 1 << 30})
	case "40000-files":
		return synth.WriteTiny(dir, 40_000, synth.Options{Seed: 1})
	case "5gib-file":
		return synth.WriteHuge(dir, synth.Options{Seed: 1, Bytes: 5 << 30})
	case "long-lines":
		return writeLongLines(dir), nil
	case "zst":
		return writeExpanding(dir), nil
	case "million-models":
		return writeModels(dir), nil
	}
	return synth.Truth{}, fmt.Errorf("no home is called %q", name)
}

const stamp = `{"timestamp":"2026-12-01T09:00:00.000Z",`

func start() time.Time { return time.Date(2026, 12, 1, 8, 0, 0, 0, time.UTC) }

// writeFile gives fill a buffered writer, which keeps its first error for the end.
func writeFile(path string, fill func(w io.Writer)) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	file := must(os.Create(path))
	w := bufio.NewWriter(file)
	fill(w)
	check(errors.Join(w.Flush(), file.Close()))
}

func longLine(w io.Writer, opening string, megabytes int, closing string) {
	fmt.Fprint(w, stamp+opening)
	for filler := bytes.Repeat([]byte("A"), 1e6); megabytes > 0; megabytes-- {
		must(w.Write(filler))
	}
	fmt.Fprintln(w, closing)
}

// writeLongLines gives two logs, which are read at once, each a 200 MB line that
// no rule needs, one that is needed and too long, and a needed one that just fits.
func writeLongLines(dir string) (truth synth.Truth) {
	const command = `"type":"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","id":"c","aggregated_output":"`
	for seed := range uint64(2) {
		thread := synth.NewThread(seed, start())
		writeFile(filepath.Join(dir, thread.Path), func(w io.Writer) {
			must(w.Write(thread.Turn(2)))
			longLine(w, `"type":"compacted","payload":{"message":"`, 200, `"}}`)
			longLine(w, command, 200, `"}}}`)
			longLine(w, command, 67, `"}}}`)
			must(w.Write(thread.Turn(2)))
		})
		truth = truth.Add(thread.Truth)
	}
	return truth
}

// writeExpanding packs 2 GB into well under 2 MB.
func writeExpanding(dir string) synth.Truth {
	thread := synth.NewThread(1, start())
	writeFile(filepath.Join(dir, thread.Path+".zst"), func(w io.Writer) {
		packer := must(zstd.NewWriter(w))
		for range 20 {
			must(packer.Write(thread.Turn(2)))
			longLine(packer, `"type":"response_item","payload":{"type":"message","role":"user","content":"`, 100, `"}}`)
		}
		check(packer.Close())
	})
	return thread.Truth
}

func writeModels(dir string) (truth synth.Truth) {
	truth.Requests, truth.Tokens.Input = 1_000_000, 10_000_000
	writeFile(filepath.Join(dir, "sessions", "models.jsonl"), func(w io.Writer) {
		for i := range truth.Requests {
			fmt.Fprintf(w, stamp+`"type":"event_msg","payload":{"type":"token_count","info":{"model":"model-%d",`+
				`"total_token_usage":{"input_tokens":%d},"last_token_usage":{"input_tokens":10}}}}`+"\n", i, 10*(i+1))
		}
	})
	return truth
}
