package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/keepup-kafka/keepup"
)

// provider is the payment provider's HTTP API. It takes each Idempotency-Key once.
type provider struct{ url string }

// outagePause is how long the route waits before it tries a provider that is out again.
const outagePause = time.Second

// pay tells a refused payment, which becomes a dead letter, from an outage, which pauses the route and loses nothing.
func (p provider) pay(ctx context.Context, id string, payment []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url+"/payments", bytes.NewReader(payment))
	if err != nil {
		return keepup.Unavailable(fmt.Errorf("check -provider: %w", err), outagePause)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", id)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return keepup.Unavailable(err, outagePause)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK, http.StatusCreated:
		return nil
	case http.StatusBadRequest, http.StatusPaymentRequired, http.StatusUnprocessableEntity:
		return keepup.Permanent(fmt.Errorf("the provider refused the payment: %s", response.Status))
	default:
		return keepup.Unavailable(fmt.Errorf("the provider answered %s", response.Status), outagePause)
	}
}
