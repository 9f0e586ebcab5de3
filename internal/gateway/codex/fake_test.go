package codex

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

// TestMain lets the test binary stand in for Codex, so that these tests need
// nothing installed. The tests in e2e/gateway run the real one.
func TestMain(m *testing.M) {
	if dir := os.Getenv("FAKE_CODEX"); dir != "" {
		fakeCodex(dir, strings.Join(os.Args[1:], " "))
		os.Exit(0)
	}
	os.Exit(m.Run())
}

const fakeFeatures = `shell_tool       stable             true
hooks            stable             true
fast_mode        stable             true
new_gadget       under development  false
new_gadget.knob  under development  false
old_gadget       removed            false
`

// fakeCodex notes all that it is told in dir/heard. It fails to start while dir/broken exists.
func fakeCodex(dir, args string) {
	if _, err := os.Stat(dir + "/broken"); err == nil {
		fmt.Fprintln(os.Stderr, "config.toml:3: expected a value")
		os.Exit(1)
	}
	switch args {
	case "features list":
		fmt.Print(fakeFeatures)
	case "debug models":
		fmt.Print(`{"models":[{"slug":"big","tool_mode":"code_mode_only","apply_patch_tool_type":"freeform"}]}`)
	default:
		heard, _ := os.OpenFile(dir+"/heard", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		fmt.Fprintln(heard, args)
		fmt.Println("a wrapper's greeting")
		f := fake{scripts: map[string]string{}, threadOf: map[string]string{}}
		lines := bufio.NewScanner(os.Stdin)
		for lines.Buffer(nil, 1<<20); lines.Scan(); {
			fmt.Fprintln(heard, lines.Text())
			f.handle(lines.Bytes())
		}
	}
}

// fake plays the text of a thread's last message as a script. Each line is a
// method and its parameters, or "ask" before these for a request, or "exit",
// or "wait" for an interrupt or a reply, or "hang".
type fake struct {
	threads  int
	scripts  map[string]string
	threadOf map[string]string // by the id of a request
}

func (f *fake) handle(line []byte) {
	var m struct {
		ID     json.RawMessage
		Method string
		Params struct {
			ThreadID, Cursor string
			Items            []struct{ Content []struct{ Text string } }
		}
	}
	_ = json.Unmarshal(line, &m)
	thread := m.Params.ThreadID
	reply := func(format string, args ...any) {
		fmt.Printf(`{"id":%s,"result":%s}`+"\n", m.ID, fmt.Sprintf(format, args...))
	}
	switch m.Method {
	case "initialize":
		reply(`{"userAgent":"codex-gateway/%s (Linux)"}`, os.Getenv("FAKE_VERSION"))
	case "model/list":
		if m.Params.Cursor == "" {
			reply(`{"data":[{"model":"big"}],"nextCursor":"1"}`)
		} else {
			reply(`{"data":[{"model":"secret","hidden":true}],"nextCursor":null}`)
		}
	case "config/read":
		reply(`{"config":{"model":"own","mcp_servers":{"files":{"command":"x"}}}}`)
	case "thread/start":
		f.threads++
		reply(`{"thread":{"id":"thread-%d-%d"},"model":"big"}`, os.Getpid(), f.threads)
	case "thread/inject_items":
		for _, item := range m.Params.Items {
			for _, part := range item.Content {
				f.scripts[thread] = part.Text
			}
		}
		reply("{}")
		f.notify(thread, "", "rawResponseItem/completed", `"item":{"type":"message","role":"assistant","content":[{"text":"an echo of the history"}]}`)
	case "turn/start":
		reply(`{"turn":{"id":"turn"}}`)
		f.notify(thread, "", "turn/started", `"turn":{"id":"turn"}`)
		f.play(thread)
	case "turn/interrupt":
		f.play(thread)
	case "":
		f.play(f.threadOf[string(m.ID)])
	}
}

func (f *fake) play(thread string) {
	for f.scripts[thread] != "" {
		var line string
		line, f.scripts[thread], _ = strings.Cut(f.scripts[thread], "\n")
		switch method, params, _ := strings.Cut(line, " "); method {
		case "wait":
			return
		case "hang":
			f.scripts[thread] = ""
		case "exit":
			os.Exit(1)
		case "ask":
			// Numbered from 0, as Codex does, so they collide with the gateway's ids.
			id := fmt.Sprint(len(f.threadOf))
			f.threadOf[id] = thread
			f.notify(thread, `"id":`+id+",", params, `"itemId":"x"`)
		default:
			f.notify(thread, "", method, params)
		}
	}
}

func (f *fake) notify(thread, id, method, params string) {
	fmt.Printf(`{%s"method":%q,"params":{"threadId":%q,"turnId":"turn",%s}}`+"\n", id, method, thread, params)
}

// These make the lines of a script.

func delta(text string) string {
	return fmt.Sprintf(`item/agentMessage/delta "itemId":"msg_1","delta":%q`, text)
}

func said(text string) string {
	return fmt.Sprintf(`rawResponseItem/completed "item":{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":%q}]}`, text)
}

func called(name string) string {
	return fmt.Sprintf(`rawResponseItem/completed "item":{"type":"function_call","id":"fc_%s","call_id":"call_%[1]s","name":%[1]q,"arguments":"{\"b\": 1, \"a\": 2}"}`, name)
}

func responded(input int) string {
	return fmt.Sprintf(`rawResponse/completed "usage":{"inputTokens":%d,"outputTokens":7}`, input)
}

func total(input, output int) string {
	return fmt.Sprintf(`thread/tokenUsage/updated "tokenUsage":{"total":{"inputTokens":%d,"outputTokens":%d},"last":{}}`, input, output)
}

func ended(status string) string {
	return fmt.Sprintf(`turn/completed "turn":{"id":"turn","status":%q}`, status)
}

func failed(message string) string {
	return fmt.Sprintf(`turn/completed "turn":{"id":"turn","status":"failed","error":{"message":%q,"codexErrorInfo":"other"}}`, message)
}

func retry(cause string) string {
	return fmt.Sprintf(`error "willRetry":true,"error":{"message":"Reconnecting... 1/5","additionalDetails":%q}`, cause)
}
