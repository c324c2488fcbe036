"""What each operation should be judged as, by its method, its name and the shape of its reply.

Nothing here knows the catalogue's tables, which go by hosts and paths."""

import dataclasses
import re
from collections.abc import Callable

from catalogue import descriptions

# Fields of a reply, in lower case and without underscores.
CREDENTIAL_FIELD = re.compile("|".join((
    r"(access|refresh|session|security|bearer|auth|authorization|authentication|id|identity|join"
    r"|participant|connection|cli|web|registration|runners|clone|read)token$",
    r"^token(value)?$", r"secret(access)?key$", r"^secret(string|binary|code)?$",
    r"clientsecret(value)?$", r"(consumer|shared|signing|webhook)secret$",
    r"^(temporary|masteruser|db|admin|root)?password(data)?$",
    r"privatekey(data|base64|plaintext)?$", r"^(keymaterial|apikey|signedjwt|keystring)$")))


@dataclasses.dataclass
class Api:
    """Each text is a regular expression for the start of an operation's name."""
    package: str
    operations: Callable
    at_least: int  # operations, so that a description that is misread cannot pass
    reads: str = "$^"  # whatever their method
    writes: str = "$^"  # although their method is GET
    takes_any_method: bool = False  # so that only the name tells a read
    harmless: str = "$^"
    credentials: str = "$^"  # although their reply's shape does not show it
    # Fields that look like credentials: "NAME FIELD", and why that operation need not be refused.
    lookalikes: dict = dataclasses.field(default_factory=dict)
    # Names, and why the catalogue is known to judge them otherwise.
    exceptions: dict = dataclasses.field(default_factory=dict)

    def credential_fields(self, operation):
        return sorted(f"{operation.name} {field}" for field in operation.reply
                      if CREDENTIAL_FIELD.search(field.lower().replace("_", "")))

    def expected(self, operation):
        name = operation.name
        if re.match(self.credentials, name) or any(
                not any(re.match(pattern, field) for pattern in self.lookalikes)
                for field in self.credential_fields(operation)):
            return "credential"
        is_get = operation.method in ("GET", "HEAD", "OPTIONS") and not self.takes_any_method
        if not re.match(self.writes, name) and (
                is_get or operation.is_read_only or re.match(self.reads, name)):
            return "read"
        if operation.method not in ("GET", "DELETE") and re.match(self.harmless, name):
            return "harmless"
        return "asks"


MASKED = "the API leaves it out of this reply, or masks it"
NO_SECRET = "it is a name, an id or a public value"
SHARES_PATH = "a graver operation has the same path, or the same name at another service"
SETTING = "it is a device's setting that the caller gave, and no key to the API"
EVERYDAY = "a real credential, in a reply that every client needs: a stated limit"

AWS = Api(
    "botocore", descriptions.aws, 19000,
    reads=r".*:(Batch|Admin|Transact)?(Describe|List|Get|Lookup|Search|Query|Scan|Count|Check(?!In)"
          r"|Validate|Simulate|Estimate|Preview)(?![a-z])|logs:FilterLogEvents"
          r"|s3:SelectObjectContent|bedrock:(InvokeModel|Converse)",
    writes=r".*:(Batch)?(Start|Stop|Execute|Confirm)(?![a-z])",
    harmless=r"s3:(PutObject|CopyObject|CreateBucket|UploadPart(Copy)?|C\w+MultipartUpload)$"
             r"|logs:(PutLogEvents|CreateLogStream|(Start|Stop)Query)$|monitoring:PutMetricData$"
             r"|ecr.*:\w*Layer(Upload|Part)$|xray:Put(TraceSegments|TelemetryRecords)",
    credentials=r".*:(Create|Get|Generate)\w*(Presigned\w*U(rl|RL)|EmbedUrl\w*|StreamingURL"
                r"|LoginUrl|AccessDetails|Credentials|ApiKeys?|(Auth|Access|Account)Token)$"
                r"|iam:((Create|Update)LoginProfile|(Create|Reset)ServiceSpecificCredential"
                r"|Upload(SSHPublicKey|SigningCertificate))|ec2-instance-connect:"
                r"|storagegateway:DescribeChapCredentials",
    lookalikes={
        r"(rds|redshift):\w+ MasterUserPassword|lightsail:GetRelationalDatabases? "
        r"|lightsail:GetBucketAccessKeys|ec2:\w+TrustProviders? |ds:\w+ SharedSecret"
        r"|cognito-idp:ListUserPoolClientSecrets|codebuild:\w+Projects? secret|dms:|datasync:"
        r"|glue:\w+Jobs? |iot:\w+Destinations? |mobiletargeting:": MASKED,
        r"cloudformation:RegisterType|cognito-sync:|entityresolution:|neptune-db:"
        r"|securityagent:\w+ token"
        r"|ec2:\w+VerificationTokens? ": NO_SECRET},
    exceptions={"apigateway:ImportApiKeys|chime:(CreateMeeting|SearchChannels)$|lex:ListImports"
                "|s3:CreateBucket$": SHARES_PATH}
)

GOOGLE = Api(
    "google-api-python-client", descriptions.google, 24000,
    reads=r".*\.(get|batchGet|list|search|query|lookup|fetch|read|retrieve|count|runQuery"
          r"|runAggregationQuery|testIamPermissions)(?![a-z])[\w-]*$"
          r"|aiplatform\.(.*\.)?(models\.\w*([pP]redict|[gG]enerateContent|embedContent)"
          r"|endpoints\.(predict|chat\.completions))$",
    writes=r".*\.(cancel|restore|start|restart|move|finishOAuthFlow)$|bigquery\.jobs\.query"
           r"|.*\.getOobConfirmationCode|siteVerification\.webResource\.getToken",
    harmless=r"logging\.entries\.write|monitoring\.projects\.timeSeries\.create$"
             r"|cloudtrace\.projects\.traces\.batchWrite",
    credentials=r"(iamcredentials|apikeys)\.|secretmanager\..*\.access$"
                r"|.*\.(generateEphemeral(Cert)?|generateToken|retrieveAuthorizationCode|getJwt)$"
                r"|iam\..*serviceAccounts\.keys\.(create|upload)"
                r"|apigee\.organizations\.(\w+\.)?apps\."
                r"|.*\.(createGuest|enrollmentTokens\.create|mfaSignIn\.start|getConnectorSecret"
                r"|serviceConnectionTokens\.create|predictionApiKeyRegistrations\.(create|list))$",
    lookalikes={
        r"iam\..*\.(keys\.(get|list)|tokens\.delete) |oslogin\.|.*\.media\.download ": MASKED,
        r"(firebase|identitytoolkit)\..* apiKey|identitytoolkit\.getProjects|games\.recall\."
        r"|siteVerification\.": NO_SECRET},
    exceptions={r"connectors\..*\.getResourcePost|managedkafka\..*\.lookupVersion":
                "a read whose path ends in a name, as a write's may: it asks"}
)

GITHUB = Api(
    "@octokit/openapi", descriptions.github, 1400,
    reads=r"markdown/|repos/generate-release-notes|\w+/list-",
    harmless=r"issues/|reactions/create-for-(?!team)|git/create-(?!ref)|activity/(mark|set-thread)"
             r"|pulls/(create|update|.*review-comment|.*request-reviewers)$"
             r"|repos/\w+-commit-comment",
    credentials=r"(users/create-public-ssh|repos/create-deploy)-key|.*/generate-runner-jitconfig"
                r"|oauth-authorizations/(?!list|get-(auth|grant)|delete)",
    lookalikes={r".* temp_clone_token": EVERYDAY,
                r".*(webhook|hook-config).* secret$|.*/(list|get)-(authorization|personal-access)"
                r"|.*runner-applications": MASKED}
)

APIS = {
    "aws": AWS,
    "google": GOOGLE,
    "github": GITHUB,
    "github_enterprise": dataclasses.replace(
        GITHUB, operations=descriptions.github_enterprise, at_least=1000),
    "github_graphql": Api(
        "@octokit/graphql-schema", descriptions.github_graphql, 300,
        harmless=r"(create|update|close|reopen)(PullRequest|Issue)$|(add|updateIssue)Comment$"
                 r"|markPullRequestReady|convertPullRequestToDraft|requestReviews|addReaction"
                 r"|(add|remove|replace)\w+(Labelable|Assignable)$"),
    "gitlab": Api(
        "@gitbeaker/core", descriptions.gitlab, 700,
        reads=r"Lint\.|Markdown\.",
        harmless=r"(Issues|IssueNotes|IssueDiscussions|Project(Labels|Milestones))"
                 r"\.(create|edit|addNote)$"
                 r"|(MergeRequests|IssueLinks)\.create$|(Issue|MergeRequest)AwardEmojis\.award"
                 r"|Issues\.promote|MergeRequestContextCommits\.create",
        credentials=r"\w*(DeployKeys|UserSSHKeys)\.(create|add)|\w+\.rotate"
                    r"|(Project|Group|InstanceLevelCICD)Variables\.(all|show)|SecureFiles\.download"
                    r"|Runners\.reset",
        exceptions={r"Agents\.createToken|InstanceLevelCICDVariables\.remove":
                    "the client sends a GET by mistake"},
        lookalikes={r".* runners_token": EVERYDAY,
                    r"(\w+Tokens|Applications|Agents)\.(all|show)(?<!TriggerTokens\.all)"
                    r"(?<!TriggerTokens\.show)": MASKED}),
    "gitea": Api(
        "gitea-js", descriptions.gitea, 400,
        reads=r"render",
        harmless=r"issue|repo(Create|Edit)PullRequest$|repoCreatePullReviewRequests|notify"
                 r"|(un)?[pP]inIssue|moveIssuePin",
        credentials=r"userCreateToken|userCurrentPostKey|repoCreateKey|adminCreatePublicKey"
                    r"|\w+RunnerRegistrationToken",
        lookalikes={r"userGetO[aA]uth2Applications? ": MASKED}),
    "kubernetes": Api(
        "@kubernetes/client-node", descriptions.kubernetes, 800,
        reads=r"create\w*(Subject|Token)\w*Review",
        writes=r"connect\w+Pod(Exec|Attach|Portforward)",
        credentials=r"(list|read)(Namespaced)?Secret|createNamespacedServiceAccountToken"),
    "slack": Api(
        "@slack/web-api", descriptions.slack, 600,
        reads=r"search\.|.*\.(list|info|get(?!Upload)|lookup|search|history|replies"
              r"|members|test|identity|validate|\w+(Info|Logs))(?![a-z])\w*$"
              r"|users\.conversations|assistant\.search\.|apps\.manifest\.export",
        takes_any_method=True,
        harmless=r"reactions\.|conversations\.mark",
        credentials=r"oauth\.|apps\.(connections\.open|auth\.external\.get)|rtm\.connect"
                    r"|openid\.connect\.token"),
    "telegram": Api("@grammyjs/types", descriptions.telegram, 300, reads="get",
                    takes_any_method=True, credentials=r"\w+Token$"),
    "discord": Api("discord-api-types", descriptions.discord, 250,
                   credentials=r"(GET|POST) /(channels|guilds)/[^/]+/webhooks|POST /oauth2/token$"),
    "stripe": Api(
        "stripe", descriptions.stripe, 600,
        credentials=r"Apps/Secrets\.find",
        lookalikes={
            r"(?!AccountSessions|CustomerSessions).* client_secret": "it is meant for a buyer",
            r"Issuing/.* token": NO_SECRET, r"Terminal/Configurations": SETTING,
            r"(WebhookEndpoints|V2/Core/EventDestinations|EphemeralKeys)\.(?!create)": MASKED}),
    "twilio": Api("twilio", descriptions.twilio, 1500),
    "openai": Api(
        "openai", descriptions.openai, 250,
        reads=r"(completions|embeddings|moderations|chat/completions/completions)\.create"
              r"|(beta/)?responses/(responses\.(create|compact)|input-tokens)",
        harmless=r"audio/|batches|chat/|containers/|conversations/|evals/|files|images|responses/"
                 r"|uploads/|vector-stores/|videos|beta/(assistants|threads/|responses/)",
        credentials=r".*(sessions|client-secrets|api-keys|service-accounts)\.create"),
    "anthropic": Api(
        "@anthropic-ai/sdk", descriptions.anthropic, 250,
        reads=r"(beta/)?messages/messages\.",
        credentials=r".*\.(reveal|rotate)Token",
        exceptions={r"beta/environments/work\.stats": SHARES_PATH},
        harmless=r"(beta/)?(files|messages/batches)\.|completions"),
}
