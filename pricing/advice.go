package pricing

import (
	"cmp"
	"strings"
)

// UpdateCommand fetches the prices of new models.
const UpdateCommand = "codex-exporter prices update"

// Advice is the sentence that names some unpriced models, and says what to do.
func Advice(models ...string) string {
	return "There is no price for " + cmp.Or(strings.Join(models, ", "), "some usage") + "; `" + UpdateCommand + "` fetches the newest prices."
}
