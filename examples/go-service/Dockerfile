# Build from the repository's root: docker build -f examples/go-service/Dockerfile .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /storefront ./examples/go-service

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /storefront /storefront
ENTRYPOINT ["/storefront"]
