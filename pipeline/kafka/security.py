"""The TLS and SASL options of a Kafka client."""

import ssl
from typing import Any

from tidings.config.settings import Settings, SettingsError


def security_options(settings: Settings) -> dict[str, Any]:
    tls = settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file
    options: dict[str, Any] = {"security_protocol": "SSL" if tls else "PLAINTEXT"}
    if settings.kafka_key_file and not settings.kafka_cert_file:
        raise SettingsError("--kafka-key-file needs --kafka-cert-file")
    if tls:
        try:
            options["ssl_context"] = context = ssl.create_default_context(cafile=settings.kafka_ca_file)
            if settings.kafka_cert_file:
                context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password="")
        except OSError as error:
            raise SettingsError(f"Kafka's TLS files must be PEM, with no passphrase: {error}") from error
    if settings.kafka_sasl or settings.kafka_username or settings.kafka_password:
        if not (settings.kafka_sasl and settings.kafka_username and settings.kafka_password):
            raise SettingsError("SASL needs all of --kafka-sasl, --kafka-username and TIDINGS_KAFKA_PASSWORD")
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": settings.kafka_sasl,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return options
