package reconcile

import (
	"fmt"
	"strings"
	"testing"
)

// collectorLine is a line of the Collector's file exporter, with one record on October 1.
func collectorLine(scope, id string, version, input int) string {
	var attributes []string
	for key, value := range map[string]string{"id": id, "agent": "codex", "provider": "openai", "gen_ai.request.model": "gpt-5.5", "tier": "flex"} {
		attributes = append(attributes, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, value))
	}
	for key, value := range map[string]int{"version": version, "gen_ai.usage.input_tokens": input, "gen_ai.usage.cache_read.input_tokens": 0, "gen_ai.usage.output_tokens": 10} {
		attributes = append(attributes, fmt.Sprintf(`{"key":%q,"value":{"intValue":"%d"}}`, key, value))
	}
	return fmt.Sprintf(`{"resourceLogs":[{"resource":{},"scopeLogs":[{"scope":{"name":%q},"logRecords":[{"timeUnixNano":"%d000000000","attributes":[%s,`+
		`{"key":"fallback","value":{"boolValue":false}}]}]}]}]}`+"\n", scope, october1+60, strings.Join(attributes, ","))
}

func TestTheCollectorsFilesStandInForTheLedger(t *testing.T) {
	want(t, []string{"10-01 gpt-5.5 320 320 []"},
		exportHeader+day(1, "gpt-5.5,flex-tier,2,300,0,20"),
		collectorLine("codex-exporter", "a", 2, 200)+collectorLine("another-program", "c", 1, 5000),
		collectorLine("codex-exporter", "a", 1, 150)+collectorLine("codex-exporter", "b", 1, 100))
}

func TestTheExportsNamesForTiers(t *testing.T) {
	for tier, ours := range map[string]string{"flex-tier": "flex", "incentivized-tier": "standard", "default": "standard", "priority": "priority"} {
		want(t, []string{"10-01 gpt-5.5 110 110 []"},
			exportHeader+day(1, "gpt-5.5,"+tier+",1,100,0,10"),
			recordHeader+"a,1,2026-10-01T01:00:00Z,codex,openai,gpt-5.5,"+ours+",false,false,100,0,10\n")
	}
}
