package webhook

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/idmint/idmint/service/alarm"
)

const (
	maxChatText = 1900             // bytes; WeCom takes 2048
	remindEvery = 30 * time.Second // well within Alertmanager's resolve_timeout
)

// format is what one kind of receiver takes.
type format struct {
	body    func([]alarm.Alarm) ([]byte, error)
	chat    bool   // nodes take turns, and all that waits goes in one post
	forgets bool   // an alarm ends there unless it is sent again
	path    string // for a URL that has none
}

func formatOf(name string) format {
	switch name {
	case "slack":
		return chat(`{"text":%s}`, strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;"))
	case "dingtalk", "wecom":
		return chat(`{"msgtype":"text","text":{"content":%s}}`, noTags())
	case "feishu":
		return chat(`{"msg_type":"text","content":{"text":%s}}`, noTags())
	case "alertmanager":
		return format{body: alerts, forgets: true, path: "/api/v2/alerts"}
	}
	return format{body: func(alarms []alarm.Alarm) ([]byte, error) { return json.Marshal(alarms[0]) }}
}

// noTags keeps users' text from mentioning people, where a service has no way to escape a tag.
func noTags() *strings.Replacer { return strings.NewReplacer("<", "‹", ">", "›") }

// chat puts a line for each kind of alarm into a JSON template. Each begins with idmint, which can be a robot's keyword.
func chat(template string, escape *strings.Replacer) format {
	return format{chat: true, body: func(alarms []alarm.Alarm) ([]byte, error) {
		var text string
		lines := merge(alarms)
		for i, a := range lines {
			state := "ALARM"
			if a.Resolved {
				state = "resolved"
			}
			var others string
			if a.others > 0 {
				others = fmt.Sprintf(" (and %d more bizs)", a.others)
			}
			line := escape.Replace(fmt.Sprintf("idmint %s on %.60s: %s: %.300s%s\n", state, a.Node, a.Kind, a.Message, others))
			if len(text)+len(line) > maxChatText && i > 0 {
				text += fmt.Sprintf("and %d more, which are in the node's log", len(lines)-i)
				break
			}
			text += line
		}
		quoted, err := json.Marshal(strings.TrimSpace(text))
		return fmt.Appendf(nil, template, quoted), err
	}}
}

// alerts leaves the start of an alert to Alertmanager's clock, since this node's may be what is wrong.
func alerts(alarms []alarm.Alarm) ([]byte, error) {
	type alert struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
		EndsAt      time.Time         `json:"endsAt,omitzero"`
	}
	all := make([]alert, len(alarms))
	for i, a := range alarms {
		all[i] = alert{
			Labels:      map[string]string{"alertname": "idmint_" + string(a.Kind), "node": a.Node, "severity": "critical"},
			Annotations: map[string]string{"summary": a.Message},
		}
		if a.Biz != "" {
			all[i].Labels["biz"] = a.Biz
		}
		if a.Kind.Warns() {
			all[i].Labels["severity"] = "warning"
		}
		if a.Resolved {
			all[i].EndsAt = a.Time
		}
	}
	return json.Marshal(all)
}
