package server

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/codex-exporter/codex-exporter/internal/gateway/apierror"
	"github.com/codex-exporter/codex-exporter/internal/gateway/exchange"
)

// modelName keeps free text out of the logs and labels that a passed-through name reaches.
var modelName = regexp.MustCompile(`^[!-~]{1,128}$`)

type model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

// resolveModel returns the name to give Codex. An alias's target is taken on trust.
func (s *server) resolveModel(name string) (string, error) {
	if target, ok := s.Aliases[name]; ok {
		return target, nil
	}
	known := slices.ContainsFunc(s.Backend.Models(), func(m exchange.Model) bool { return m.ID == name })
	if known || s.PassThrough && modelName.MatchString(name) {
		return name, nil
	}
	return "", apierror.ModelNotFound.At("model", "There is no model %.100q. The known models are %s.", name, strings.Join(s.modelNames(), ", "))
}

// modelNames returns Codex's models in its own order, then the aliases.
func (s *server) modelNames() []string {
	var names []string
	for _, m := range s.Backend.Models() {
		if _, aliased := s.Aliases[m.ID]; !m.Hidden && !aliased {
			names = append(names, m.ID)
		}
	}
	return append(names, slices.Sorted(maps.Keys(s.Aliases))...)
}

// describe dates a model by the gateway's start, as Codex gives no date.
func (s *server) describe(name string) model { return model{name, "model", s.started.Unix(), "codex"} }

func (s *server) listModels(v *visit) error {
	models := []model{}
	for _, name := range s.modelNames() {
		models = append(models, s.describe(name))
	}
	v.writeJSON(http.StatusOK, struct {
		Object string  `json:"object"`
		Data   []model `json:"data"`
	}{"list", models})
	return nil
}

func (s *server) getModel(v *visit) error {
	name := v.r.PathValue("model")
	if _, err := s.resolveModel(name); err != nil {
		return err
	}
	v.writeJSON(http.StatusOK, s.describe(name))
	return nil
}
