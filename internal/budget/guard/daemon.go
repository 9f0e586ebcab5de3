package guard

import (
	"context"
	"errors"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/codex-exporter/codex-exporter/internal/version"
)

const (
	// controlSocket is where a home has a link to its daemon's socket, which speaks app-server's protocol over WebSocket.
	controlSocket = "app-server-control/app-server-control.sock"
	daemonWait    = 30 * time.Second
	// maxMessage is above any notification that the daemon sends meanwhile.
	maxMessage = 16 << 20
)

type rpcCall struct {
	ID     int       `json:"id,omitzero"`
	Method string    `json:"method"`
	Params rpcParams `json:"params"`
}

type rpcParams struct {
	Client rpcClient `json:"clientInfo,omitzero"`
	Thread string    `json:"threadId,omitzero"`
	Turn   string    `json:"turnId,omitzero"`
	Status string    `json:"status,omitzero"`
}

type rpcClient struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type rpcResult struct {
	Goal struct{ Status string }
}

// interruptInDaemon does what Esc does in the terminal UI. If that works, Codex kills this process before it answers.
func interruptInDaemon(ctx context.Context, home string, h Hook) error {
	ctx, cancel := context.WithTimeout(ctx, daemonWait)
	defer cancel()
	conn, err := dialDaemon(ctx, home)
	if err != nil {
		return err
	}
	defer conn.CloseNow() //nolint:errcheck // Nothing is left to send.
	conn.SetReadLimit(maxMessage)
	daemon := rpcConn{conn: conn}
	if _, err := daemon.call(ctx, "initialize", rpcParams{Client: rpcClient{"codex-exporter", version.String()}}); err != nil {
		return err
	}
	if err := wsjson.Write(ctx, conn, rpcCall{Method: "initialized"}); err != nil {
		return err
	}
	// An active goal would start a turn by itself whenever its thread is loaded again. Codex may have goals turned off.
	if now, _ := daemon.call(ctx, "thread/goal/get", rpcParams{Thread: h.Thread()}); now.Goal.Status == "active" {
		_, _ = daemon.call(ctx, "thread/goal/set", rpcParams{Thread: h.Thread(), Status: "paused"}) // The turn must end in any case.
	}
	_, err = daemon.call(ctx, "turn/interrupt", rpcParams{Thread: h.Thread(), Turn: h.Turn})
	return err
}

func dialDaemon(ctx context.Context, home string) (*websocket.Conn, error) {
	// The link's own path can be too long for a socket.
	socket, err := filepath.EvalSymlinks(filepath.Join(home, controlSocket))
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
	client := &http.Client{Transport: transport}
	conn, _, err := websocket.Dial(ctx, "ws://localhost/", &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // Dial owns it.
	return conn, err
}

type rpcConn struct {
	conn   *websocket.Conn
	lastID int
}

// call waits for the answer, and passes over the daemon's own messages.
func (c *rpcConn) call(ctx context.Context, method string, params rpcParams) (rpcResult, error) {
	c.lastID++
	if err := wsjson.Write(ctx, c.conn, rpcCall{ID: c.lastID, Method: method, Params: params}); err != nil {
		return rpcResult{}, err
	}
	for {
		var answer struct {
			ID     int
			Method string
			Result rpcResult
			Error  *struct{ Message string }
		}
		switch err := wsjson.Read(ctx, c.conn, &answer); {
		case err != nil:
			return rpcResult{}, err
		case answer.ID != c.lastID || answer.Method != "":
		case answer.Error != nil:
			return rpcResult{}, errors.New(answer.Error.Message)
		default:
			return answer.Result, nil
		}
	}
}
