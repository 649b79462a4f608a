package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
)

const stateVersion = 1

type state struct {
	Version   int             `json:"version"`
	Receivers []receiverState `json:"receivers"`
}

type receiverState struct {
	Name       string     `json:"name"`
	Kind       Kind       `json:"kind"`
	Deliveries []delivery `json:"deliveries"`
	// Silences has the keys of the silences that an Alertmanager was given and may still have.
	Silences []string `json:"silences,omitempty"`
}

// Export returns, as JSON, what each receiver has been told and is still owed. It holds no secret.
// Save it in one write with the state of the alert engine, taken after that engine's last result went to Notify.
func (d *Dispatcher) Export() ([]byte, error) {
	s := state{Version: stateVersion, Receivers: []receiverState{}}
	d.mu.Lock()
	for _, m := range d.mailboxes {
		saved := receiverState{Name: m.receiver.Name, Kind: m.receiver.Kind, Deliveries: []delivery{}, Silences: m.alertmanager.silences}
		for _, v := range m.queue {
			saved.Deliveries = append(saved.Deliveries, *v)
		}
		s.Receivers = append(s.Receivers, saved)
	}
	d.mu.Unlock()
	return json.Marshal(s)
}

// Import restores what Export gave, for the receivers that are configured. After an error nothing has changed.
func (d *Dispatcher) Import(data []byte) error {
	var s state
	if err := json.Unmarshal(data, &s); err != nil {
		return fmt.Errorf("the delivery state is damaged: %w", err)
	}
	if s.Version != stateVersion {
		return fmt.Errorf("the delivery state has version %d, and this keepup reads version %d: run the keepup that wrote it", s.Version, stateVersion)
	}
	for _, saved := range s.Receivers {
		for _, v := range saved.Deliveries {
			if v.Firing == nil || len(v.Owed) == 0 || v.Told < 0 || v.Told > len(v.Owed) {
				return errors.New("the delivery state is damaged: part of a delivery is missing")
			}
			if v.Firing.State != alert.Firing || v.End != nil && v.End.State != alert.Resolved { // such an end would be sent for ever
				return errors.New("the delivery state is damaged: a start or an end is not one")
			}
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, saved := range s.Receivers {
		if m := d.mailbox(saved.Name, saved.Kind); m != nil {
			m.restore(saved.Deliveries)
			m.alertmanager.remember(saved.Silences...)
			m.applyMutes(d.muteSet, time.Now())
		} else {
			d.warnRemoved(saved.Name, len(saved.Deliveries))
			d.warnOfSilencesLeft(saved.Name, saved.Silences)
		}
	}
	return nil
}
